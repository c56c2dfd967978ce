import { NativeError } from '@warpline/core';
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

function refusalOf(problem: Problem, obstacles: readonly string[]): NativeError {
  const { left, right, result, attachments, activation } = problem;
  const epilogue = [attachments.bias && 'a bias', activation].filter(Boolean).join(' and ');
  const summary =
    `cuBLASLt has no kernel on this GPU that multiplies ${left.array.dtype} and ` +
    `${right.array.dtype} into ${result.array.dtype}${epilogue && ` with ${epilogue}`}, ` +
    'for these sizes and alignments.';
  return cublasFailure(
    'cublasLtMatmulAlgoGetHeuristic',
    cublasStatus_t.CUBLAS_STATUS_NOT_SUPPORTED,
    [summary, ...obstacles].join('\n'),
  );
}

/**
 * The `cublasLtMatmulAlgo_t` that cuBLASLt expects to be fastest. Where it has none, this says why. With
 * `mayLoad` the choice may be held back, and so may the failure, of which `onFailure` then hears too.
 */
export function chooseAlgorithm(
  call: Call,
  { operation, layouts }: Descriptors,
  problem: Problem,
  mayLoad: boolean,
  onFailure: () => void,
): Uint8Array {
  const { lt, ltLibrary, handle, stream } = call;
  const obstacles = obstaclesOf(problem, stream.context.device.computeCapability);
  const best = new Uint8Array(new SharedArrayBuffer(HeuristicResult.size));
  const found = new Int32Array(new ArrayBuffer(4));
  const owned = ltLibrary.own(lt.cublasLtMatmulPreferenceCreate, 'cublasLtMatmulPreferenceDestroy');
  const conclude = (error?: unknown): void => {
    if (!error && found[0] !== 0) return;
    // A matmul that is already held back is then refused.
    best.fill(0xff);
    onFailure();
    const isRefusal = !error || (error instanceof NativeError && error.code === 'UNSUPPORTED');
    throw isRefusal ? refusalOf(problem, obstacles) : error;
  };
  const ask = (...args: Parameters<Call['lt']['cublasLtMatmulAlgoGetHeuristic']>): void => {
    // Many problems in fp8 have no kernel, of which the caller should hear at once.
    if (mayLoad && !isFp8(problem.left.array.dtype)) {
      ltLibrary.callWhenIdle('cublasLtMatmulAlgoGetHeuristic', args, conclude);
      return;
    }
    try {
      lt.cublasLtMatmulAlgoGetHeuristic(...args);
    } catch (error) {
      conclude(error);
    }
    conclude();
  };
  try {
    setPreferences(call, owned.native, problem);
    ask(handle, operation, ...layouts, owned.native, 1, best, found);
  } finally {
    owned.destroy();
  }
  const [offset, size] = HeuristicResult.fields.algo;
  return best.subarray(offset, offset + size);
}
