import { LoadError } from '@warpline/core';
import { type LibraryContext, PlanWorkspace } from '@warpline/cuda/library';
import { CUFFT_FORWARD, CUFFT_INVERSE, cufftType } from './generated/cufft-constants.ts';
import { cufft } from './library.ts';
import type { Problem, Side } from './problem.ts';

type Bound = ReturnType<typeof cufft.in>;

/** cuFFT's name for each type of transform, in each precision. */
const NAMES = {
  complex: { f32: 'C2C', f64: 'Z2Z' },
  realToComplex: { f32: 'R2C', f64: 'D2Z' },
  complexToReal: { f32: 'C2R', f64: 'Z2D' },
} as const;

const nameOf = ({ type, dtype }: Problem) => NAMES[type][dtype];

/** cuFFT compiles some plans with NVRTC, if that is installed. */
function prepareCompiler(context: LibraryContext): void {
  try {
    context.prepareNvrtc();
  } catch (error) {
    if (!(error instanceof LoadError)) throw error;
  }
}

/** Gives the size of the work area. */
async function makePlan(library: Bound, handle: number, problem: Problem): Promise<number> {
  const { shape, input, output, batchCount } = problem;
  const layoutOf = ({ embedding, stride, batchStride }: Side) =>
    [BigInt64Array.from(embedding, BigInt), stride, batchStride] as const;
  const workBytes = new BigUint64Array(1);
  await library.callInBackground('cufftSetAutoAllocation', handle, 0);
  if (batchCount === 0) return 0;
  await library.callInBackground(
    'cufftMakePlanMany64',
    handle,
    shape.length,
    BigInt64Array.from(shape, BigInt),
    ...layoutOf(input),
    ...layoutOf(output),
    cufftType[`CUFFT_${nameOf(problem)}`],
    batchCount,
    workBytes,
  );
  return Number(workBytes[0]);
}

/** Where one execution runs. */
export interface Execution {
  readonly stream: bigint;
  readonly input: bigint;
  readonly output: bigint;
  /** It has the plan's `workBytes`. */
  readonly workArea: bigint;
  readonly inverse: boolean;
}

/**
 * A `cufftHandle`. It has no work area of its own. Each execution is lent one, so an idle plan holds
 * little memory, and streams and graphs can run it at the same time.
 */
export class NativePlan {
  readonly problem: Problem;
  readonly workBytes: number;
  /** It has no bytes. It keeps the plan while work or a graph needs that. */
  readonly lifetime: PlanWorkspace;
  readonly #library: Bound;
  readonly #handle: number;
  readonly #function: `cufftExec${ReturnType<typeof nameOf>}`;
  #stream: bigint | undefined;
  /** A bit for each direction that has run, and so has its kernels loaded. */
  #directionsRun = 0;

  private constructor(
    library: Bound,
    handle: number,
    problem: Problem,
    workBytes: number,
    lifetime: PlanWorkspace,
  ) {
    this.problem = problem;
    this.workBytes = workBytes;
    this.lifetime = lifetime;
    this.#library = library;
    this.#handle = handle;
    this.#function = `cufftExec${nameOf(problem)}`;
  }

  /** Plans on a background thread. The caller holds the context until that ends. */
  static async create(context: LibraryContext, problem: Problem): Promise<NativePlan> {
    using _step = context.startStep('cuFFT plan');
    prepareCompiler(context);
    const library = cufft.in(context);
    const { native, destroy } = await library.ownInBackground(
      (out) => library.callInBackground('cufftCreate', out),
      'cufftDestroy',
    );
    const lifetime = new PlanWorkspace(context, {
      byteLength: 0,
      destroy,
      parent: context.refCount,
    });
    try {
      const handle = Number(native);
      const workBytes = await makePlan(library, handle, problem);
      return new NativePlan(library, handle, problem, workBytes, lifetime);
    } catch (error) {
      lifetime.refCount.release();
      throw error;
    }
  }

  /** Call it inside `enqueue`. */
  execute({ stream, input, output, workArea, inverse }: Execution): void {
    const direction = inverse ? 2 : 1;
    const hasRun = (this.#directionsRun & direction) !== 0;
    const functions = hasRun ? this.#library.functions : this.#library.loadingFunctions;
    this.#directionsRun |= direction;
    const [handle, name] = [this.#handle, this.#function];
    if (stream !== this.#stream) {
      this.#stream = undefined;
      functions.cufftSetStream(handle, stream);
      this.#stream = stream;
    }
    if (this.workBytes > 0) functions.cufftSetWorkArea(handle, workArea);
    if (name === 'cufftExecC2C' || name === 'cufftExecZ2Z') {
      functions[name](handle, input, output, inverse ? CUFFT_INVERSE : CUFFT_FORWARD);
    } else functions[name](handle, input, output);
  }
}
