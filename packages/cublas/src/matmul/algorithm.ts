import { NativeError } from '@warpline/core';
import { outInt } from '@warpline/core/library';
import { FP8_ALIGNMENT, isFp8 } from '../element-types.ts';
import { cublasStatus_t } from '../generated/cublas-constants.ts';
import {
  cublasLtReductionScheme_t,
  cublasLtMatmulHeuristicResult_tLayout as HeuristicResult,
  cublasLtMatmulPreferenceAttributes_t as Preference,
} from '../generated/cublaslt-constants.ts';
import type { Call } from '../native/call.ts';
import { cublasFailure } from '../native/library.ts';
import type { Operand } from '../operands.ts';
import type { Descriptors } from './descriptors.ts';
import type { Problem } from './problem.ts';

/** No kernel gains from more. */
const FULL_ALIGNMENT = 256;

/** The largest power of two, in bytes, that divides the address of every matrix of a batch. */
export function alignmentOf(operand: Operand | undefined): number {
  if (!operand) return FULL_ALIGNMENT;
  const { address, region, elementBytes } = operand;
  const stride = (region.stride * elementBytes) % FULL_ALIGNMENT;
  const bits = Number(address % BigInt(FULL_ALIGNMENT)) | stride | FULL_ALIGNMENT;
  return bits & -bits;
}

/** What a problem lacks of the things that cuBLASLt's kernels need. */
function obstaclesOf(problem: Problem, device: { major: number; minor: number }): string[] {
  const { shape, left, right, addend = problem.result, result } = problem;
  if (!isFp8(left.array.dtype)) return [];
  const obstacles: string[] = [];
  if (10 * device.major + device.minor < 89) {
    obstacles.push('fp8 needs a GPU of compute capability 8.9 or newer.');
  }
  if (!shape.left.transposed || shape.right.transposed) {
    obstacles.push(
      'fp8 needs both inputs stored along k: if row-major, transposeB and not transposeA; ' +
        'if column-major, the reverse.',
    );
  }
  for (const matrix of new Set([left, right, addend, result])) {
    const { name, region, elementBytes } = matrix;
    const sizes = [alignmentOf(matrix), region.width * elementBytes, region.pitch * elementBytes];
    if (sizes.some((bytes) => bytes % FP8_ALIGNMENT !== 0)) {
      obstacles.push(
        `fp8 needs the start, run length, leading dimension and stride of ${name} to be a ` +
          `multiple of ${FP8_ALIGNMENT} bytes.`,
      );
    }
  }
  return obstacles;
}

function setPreferences({ lt, workspace }: Call, preference: bigint, problem: Problem): void {
  const { left, right, addend, result, attachments } = problem;
  const set = (attribute: number, value: Uint32Array | BigUint64Array): void =>
    lt.cublasLtMatmulPreferenceSetAttribute(preference, attribute, value, value.byteLength);
  const workspaceBytes = BigUint64Array.of(BigInt(workspace.byteLength));
  set(Preference.CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspaceBytes);
  // Partial sums are not to be rounded to the result's type.
  const reduction = cublasLtReductionScheme_t.CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
  set(Preference.CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, Uint32Array.of(reduction));
  // Left alone it assumes full alignment, and picks kernels that fault on a view. The bias has no
  // attribute of its own, and is read as the result is written.
  const resultAlignment = Math.min(alignmentOf(result), alignmentOf(attachments.bias));
  set(Preference.CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, Uint32Array.of(alignmentOf(left)));
  set(Preference.CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, Uint32Array.of(alignmentOf(right)));
  set(Preference.CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, Uint32Array.of(alignmentOf(addend)));
  set(Preference.CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, Uint32Array.of(resultAlignment));
}

/** The `cublasLtMatmulAlgo_t` that cuBLASLt expects to be fastest. Where it has none, says why. */
export function chooseAlgorithm(
  call: Call,
  descriptors: Descriptors,
  problem: Problem,
): Uint8Array {
  const { lt, ltLibrary, handle, stream } = call;
  const { operation, layouts } = descriptors;
  const best = new Uint8Array(HeuristicResult.size);
  const owned = ltLibrary.own(lt.cublasLtMatmulPreferenceCreate, 'cublasLtMatmulPreferenceDestroy');
  const preference = owned.native;
  let found = 0;
  try {
    setPreferences(call, preference, problem);
    found = outInt((out) =>
      lt.cublasLtMatmulAlgoGetHeuristic(handle, operation, ...layouts, preference, 1, best, out),
    );
  } catch (error) {
    if (!(error instanceof NativeError && error.code === 'UNSUPPORTED')) throw error;
  } finally {
    owned.destroy();
  }
  const [offset, size] = HeuristicResult.fields.algo;
  if (found > 0) return best.subarray(offset, offset + size);

  const { left, right, result, attachments, activation } = problem;
  const epilogue = [attachments.bias && 'a bias', activation].filter(Boolean).join(' and ');
  const summary =
    `cuBLASLt has no kernel on this GPU that multiplies ${left.array.dtype} and ` +
    `${right.array.dtype} into ${result.array.dtype}${epilogue && ` with ${epilogue}`}, ` +
    'for these sizes and alignments.';
  throw cublasFailure(
    'cublasLtMatmulAlgoGetHeuristic',
    cublasStatus_t.CUBLAS_STATUS_NOT_SUPPORTED,
    [summary, ...obstaclesOf(problem, stream.context.device.computeCapability)].join('\n'),
  );
}
