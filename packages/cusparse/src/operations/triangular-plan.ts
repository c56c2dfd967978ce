// cuSPARSE's analysis of a triangular matrix, and the solves that use it.
import { outWord } from '@warpline/core/library';
import type { DeviceArray } from '@warpline/cuda';
import { type Owned, PlanWorkspace, sizeClassOf } from '@warpline/cuda/library';
import { dataTypeOf, partsOf, scalarOf } from '../elements.ts';
import {
  cusparseDiagType_t,
  cusparseFillMode_t,
  cusparseSpMatAttribute_t,
  cusparseSpSMAlg_t,
  cusparseSpSVAlg_t,
} from '../generated/cusparse-constants.ts';
import type { Call } from '../native/call.ts';
import { createCsr, describeDense, describeVector, operationOf } from '../native/descriptors.ts';
import type { MatrixLayout } from '../options.ts';
import { ALIGNMENT, arraysOf, type Csr } from '../storage.ts';

/** A triangular matrix with no zero on its diagonal, and the form of its `n` right-hand sides. */
export interface System {
  readonly matrix: Csr;
  readonly lower: boolean;
  readonly n: number;
  readonly layout: MatrixLayout;
}

/** What cuSPARSE has learnt of a system. Solves take turns at its workspace. */
export interface Plan {
  readonly workspace: PlanWorkspace;
  /** The descriptors of the matrix and of the analysis. */
  readonly descriptors: readonly [matrix: bigint, analysis: bigint];
}

function vectorArguments(
  call: Call,
  system: System,
  [matrix, analysis]: Plan['descriptors'],
  b: DeviceArray,
  x: DeviceArray,
) {
  const { matrix: type } = system;
  return [
    call.handle,
    operationOf(false, type),
    scalarOf(type, 1, 'alpha'),
    matrix,
    describeVector(call, type, b, type.shape[0]),
    describeVector(call, type, x, type.shape[0]),
    dataTypeOf(type),
    cusparseSpSVAlg_t.CUSPARSE_SPSV_ALG_DEFAULT,
    analysis,
  ] as const;
}

function matrixArguments(
  call: Call,
  system: System,
  [matrix, analysis]: Plan['descriptors'],
  b: DeviceArray,
  x: DeviceArray,
) {
  const { matrix: type, layout } = system;
  const shape = [type.shape[0], system.n] as const;
  return [
    call.handle,
    operationOf(false, type),
    operationOf(false, type),
    scalarOf(type, 1, 'alpha'),
    matrix,
    describeDense(call, type, b, shape, layout),
    describeDense(call, type, x, shape, layout),
    dataTypeOf(type),
    cusparseSpSMAlg_t.CUSPARSE_SPSM_ALG_DEFAULT,
    analysis,
  ] as const;
}

function markTriangle(call: Call, descriptor: bigint, { lower }: System): void {
  const { CUSPARSE_FILL_MODE_LOWER: below, CUSPARSE_FILL_MODE_UPPER: above } = cusparseFillMode_t;
  const set = (attribute: number, value: number): void =>
    call.functions.cusparseSpMatSetAttribute(descriptor, attribute, Int32Array.of(value), 4);
  set(cusparseSpMatAttribute_t.CUSPARSE_SPMAT_FILL_MODE, lower ? below : above);
  set(
    cusparseSpMatAttribute_t.CUSPARSE_SPMAT_DIAG_TYPE,
    cusparseDiagType_t.CUSPARSE_DIAG_TYPE_NON_UNIT,
  );
}

const destroying = (owned: readonly Owned[]) => (): void => {
  for (const { destroy } of owned.toReversed()) destroy();
};

/** `call` has the handle for background threads. The caller releases the workspace. */
export async function analyse(call: Call, system: System): Promise<Plan> {
  const { context, library } = call;
  const { matrix, n } = system;
  const owned: Owned[] = [];
  let workspace: PlanWorkspace | undefined;
  const reserve = (ask: (out: BigUint64Array) => void): bigint => {
    const byteLength = Math.max(Number(outWord(ask)), Number(ALIGNMENT));
    const destroy = destroying(owned.splice(0));
    workspace = new PlanWorkspace(context, { byteLength, destroy, parent: context.refCount });
    call.enqueue({ reads: arraysOf(matrix), writes: [], plan: workspace }, () => {});
    return workspace.address;
  };
  try {
    const routine = n === 1 ? 'cusparseSpSV' : 'cusparseSpSM';
    owned.push(createCsr(call, matrix));
    owned.push(library.own(call.functions[`${routine}_createDescr`], `${routine}_destroyDescr`));
    const descriptors = owned.map(({ native }) => native) as [bigint, bigint];
    markTriangle(call, descriptors[0], system);
    // The analysis wants operands of the right form, and ignores their values.
    const length = matrix.shape[0] * n * partsOf(matrix);
    const [b, x] = [call.alloc(matrix.dtype, length), call.alloc(matrix.dtype, length)];
    if (n === 1) {
      const args = vectorArguments(call, system, descriptors, b, x);
      const address = reserve((out) => call.functions.cusparseSpSV_bufferSize(...args, out));
      await library.callInBackground('cusparseSpSV_analysis', ...args, address);
    } else {
      const args = matrixArguments(call, system, descriptors, b, x);
      const address = reserve((out) => call.functions.cusparseSpSM_bufferSize(...args, out));
      await library.callInBackground('cusparseSpSM_analysis', ...args, address);
    }
    return { workspace: workspace as PlanWorkspace, descriptors };
  } catch (error) {
    destroying(owned)();
    workspace?.refCount.release();
    throw error;
  }
}

/** `b` and `x` are aligned, apart and without gaps. */
export function solve(
  call: Call,
  system: System,
  plan: Plan,
  b: DeviceArray,
  x: DeviceArray,
): void {
  const arrays = { reads: [...arraysOf(system.matrix), b], writes: [x], plan: plan.workspace };
  const { matrix, lower, n, layout } = system;
  const kind = `solve ${dataTypeOf(matrix)} ${lower} ${sizeClassOf(n)} ${layout}`;
  if (n === 1) {
    const args = vectorArguments(call, system, plan.descriptors, b, x);
    call.run(kind, arrays, (sparse) => sparse.cusparseSpSV_solve(...args));
  } else {
    const args = matrixArguments(call, system, plan.descriptors, b, x);
    call.run(kind, arrays, (sparse) => sparse.cusparseSpSM_solve(...args));
  }
}
