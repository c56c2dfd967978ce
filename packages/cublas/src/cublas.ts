import type { Memory, WaitOptions } from '@warpline/core';
import { checkInteger } from '@warpline/core/library';
import type { Context, Stream } from '@warpline/cuda';
import { type Complex, LibraryHandle, openHandle } from '@warpline/cuda/library';
import { isComplexCall } from './complex.ts';
import { CublasState } from './cublas-state.ts';
import type { BlasType, Fp8Type, ProductType, ScaleType, WideType } from './element-types.ts';
import { matmul } from './matmul/matmul.ts';
import { sharedHandleOf } from './native/shared-handle.ts';
import { complexGemm, complexGemv } from './operations/complex-products.ts';
import { gemm, gemv } from './operations/gemm.ts';
import { asum, type CheckReduction, dot, iamax, nrm2 } from './operations/reductions.ts';
import {
  type ResultOptions,
  reduceOnDevice,
  reduceToHost,
  reduceToHostSync,
} from './operations/results.ts';
import { trsm } from './operations/trsm.ts';
import { axpy, scal } from './operations/vector-updates.ts';
import type {
  ComplexGemmOptions,
  ComplexGemvOptions,
  ComplexOption,
  GemmOptions,
  GemvOptions,
  MatmulOptions,
  RealOption,
  TrsmOptions,
  VectorOptions,
  VectorPairOptions,
} from './options.ts';

/** Options of {@link createCublas}. */
export interface CublasOptions {
  /** Where its work goes. By default it follows the context's current stream. */
  readonly stream?: Stream | undefined;
  /**
   * The scratch memory that it takes for each stream and each graph: 16 KiB or more. By default
   * 32 MiB from compute capability 9.0 on, and 4 MiB before.
   */
  readonly workspaceBytes?: number | undefined;
}

/** Leaves a result on the device, in an array of one element. */
type Out<T extends Memory> = { readonly out: T };

/** Brings a result to the host. */
type Awaiting = WaitOptions & { readonly out?: undefined };

/**
 * Linear algebra on one GPU. Every operation is enqueued at once, and all but those that return a
 * number can be captured in a graph. Arrays are `cuda`'s, or OCCA's in CUDA mode. Disposing it lets
 * enqueued work finish, and graphs that captured its work stay usable.
 */
export class Cublas extends LibraryHandle {
  /** @internal */
  constructor(state: CublasState) {
    super(state);
  }

  /**
   * The `cublasHandle_t`, which cuBLASLt takes too, for raw calls. Reading it makes the context
   * current and sets the stream, the workspace and host pointer mode: read it anew for each call.
   */
  get handle(): bigint {
    const state = this.liveState<CublasState>();
    state.shared.exposed = true;
    state.enqueue({ stream: undefined, reads: [], writes: [] }, () => state.context.enter());
    return state.shared.native;
  }

  /** `y += alpha × x`. `alpha` may be an array of one element, which is read when the work runs. */
  axpy<T extends BlasType>(
    alpha: number | Memory<ScaleType<NoInfer<T>>>,
    x: Memory<T>,
    y: Memory<NoInfer<T>>,
    options?: VectorPairOptions & RealOption,
  ): void;
  axpy<T extends WideType>(
    alpha: number | Complex | Memory<NoInfer<T>>,
    x: Memory<T>,
    y: Memory<NoInfer<T>>,
    options: VectorPairOptions & ComplexOption,
  ): void;
  axpy(alpha: unknown, x: Memory, y: Memory, options: VectorPairOptions = {}): void {
    axpy(this.liveState(), alpha, x, y, options);
  }

  /** `x *= alpha`. `alpha` may be an array of one element, which is read when the work runs. */
  scal<T extends BlasType>(
    alpha: number | Memory<ScaleType<NoInfer<T>>>,
    x: Memory<T>,
    options?: VectorOptions & RealOption,
  ): void;
  scal<T extends WideType>(
    alpha: number | Complex | Memory<NoInfer<T>>,
    x: Memory<T>,
    options: VectorOptions & ComplexOption,
  ): void;
  scal(alpha: unknown, x: Memory, options: VectorOptions = {}): void {
    scal(this.liveState(), alpha, x, options);
  }

  /** The dot product, rounded to the vectors' type. With `out` it stays on the device. */
  dot<T extends BlasType>(
    x: Memory<T>,
    y: Memory<NoInfer<T>>,
    options: VectorPairOptions & Out<Memory<NoInfer<T>>>,
  ): void;
  dot<T extends BlasType>(
    x: Memory<T>,
    y: Memory<NoInfer<T>>,
    options?: VectorPairOptions & Awaiting,
  ): Promise<number>;
  dot(x: Memory, y: Memory, options: VectorPairOptions & ResultOptions = {}): unknown {
    return this.#reduce(dot(x, y, options), options);
  }

  /** `dot`, blocking. */
  dotSync<T extends BlasType>(
    x: Memory<T>,
    y: Memory<NoInfer<T>>,
    options: VectorPairOptions = {},
  ): number {
    return reduceToHostSync(this.liveState(), dot(x, y, options), options);
  }

  /** The Euclidean norm, rounded to the vector's type. With `out` it stays on the device. */
  nrm2<T extends BlasType>(x: Memory<T>, options: VectorOptions & Out<Memory<NoInfer<T>>>): void;
  nrm2(x: Memory<BlasType>, options?: VectorOptions & Awaiting): Promise<number>;
  nrm2(x: Memory, options: VectorOptions & ResultOptions = {}): unknown {
    return this.#reduce(nrm2(x, options), options);
  }

  /** `nrm2`, blocking. */
  nrm2Sync(x: Memory<BlasType>, options: VectorOptions = {}): number {
    return reduceToHostSync(this.liveState(), nrm2(x, options), options);
  }

  /** The sum of the magnitudes. With `out` it stays on the device. */
  asum<T extends WideType>(x: Memory<T>, options: VectorOptions & Out<Memory<NoInfer<T>>>): void;
  asum(x: Memory<WideType>, options?: VectorOptions & Awaiting): Promise<number>;
  asum(x: Memory, options: VectorOptions & ResultOptions = {}): unknown {
    return this.#reduce(asum(x, options), options);
  }

  /** `asum`, blocking. */
  asumSync(x: Memory<WideType>, options: VectorOptions = {}): number {
    return reduceToHostSync(this.liveState(), asum(x, options), options);
  }

  /**
   * The position in the vector of the first value of the largest magnitude, counted from 0; or -1
   * if the vector is empty. With `out` it stays on the device.
   */
  iamax(x: Memory<WideType>, options: VectorOptions & Out<Memory<'i32' | 'i64'>>): void;
  iamax(x: Memory<WideType>, options?: VectorOptions & Awaiting): Promise<number>;
  iamax(x: Memory, options: VectorOptions & ResultOptions = {}): unknown {
    return this.#reduce(iamax(x, options), options);
  }

  /** `iamax`, blocking. */
  iamaxSync(x: Memory<WideType>, options: VectorOptions = {}): number {
    return reduceToHostSync(this.liveState(), iamax(x, options), options);
  }

  /** `y = alpha × a × x + beta × y`, for an `m` × `n` matrix `a`. */
  gemv<T extends BlasType>(
    a: Memory<T>,
    x: Memory<NoInfer<T>>,
    y: Memory<ProductType<NoInfer<T>>>,
    options: GemvOptions & RealOption,
  ): void;
  gemv<T extends WideType>(
    a: Memory<T>,
    x: Memory<NoInfer<T>>,
    y: Memory<NoInfer<T>>,
    options: ComplexGemvOptions,
  ): void;
  gemv(a: Memory, x: Memory, y: Memory, options: GemvOptions | ComplexGemvOptions): void {
    (isComplexCall(options) ? complexGemv : gemv)(this.liveState(), a, x, y, options as never);
  }

  /**
   * `c = alpha × a × b + beta × c`, once or for a batch. Products of 16-bit inputs are summed in
   * f32, and can be stored so.
   *
   * @example
   * blas.gemm(a, b, c, { m: 2, n: 4, k: 3 }); // 2 × 3 times 3 × 4, row-major
   */
  gemm<T extends BlasType>(
    a: Memory<T>,
    b: Memory<NoInfer<T>>,
    c: Memory<ProductType<NoInfer<T>>>,
    options: GemmOptions & RealOption,
  ): void;
  gemm<T extends WideType>(
    a: Memory<T>,
    b: Memory<NoInfer<T>>,
    c: Memory<NoInfer<T>>,
    options: ComplexGemmOptions,
  ): void;
  gemm(a: Memory, b: Memory, c: Memory, options: GemmOptions | ComplexGemmOptions): void {
    (isComplexCall(options) ? complexGemm : gemm)(this.liveState(), a, b, c, options as never);
  }

  /**
   * Replaces `b` by the `x` of `a x = alpha × b`, for a triangular `a`, once or for a batch. A zero
   * on the diagonal rejects the next wait with `SINGULAR_MATRIX`.
   *
   * @example
   * blas.trsm(a, b, { m: 4, n: 2, upper: true }); // 4 × 4, and two right-hand sides
   */
  trsm<T extends WideType>(a: Memory<T>, b: Memory<NoInfer<T>>, options: TrsmOptions): void {
    trsm(this.liveState(), a, b, options);
  }

  /**
   * `c = activation(alpha × a × b + beta × c + bias)`, through cuBLASLt, which also takes fp8.
   * Throws `UNSUPPORTED`, with the reason, where that has no kernel.
   *
   * @example
   * blas.matmul(input, weights, output, { m, n, k, transposeB: true, bias, activation: 'geluTanh' });
   */
  matmul<T extends BlasType | Fp8Type>(
    a: Memory<T>,
    b: Memory<NoInfer<T> extends Fp8Type ? Fp8Type : NoInfer<T>>,
    c: Memory<ProductType<NoInfer<T>>>,
    options: MatmulOptions,
  ): void {
    matmul(this.liveState(), a, b, c, options);
  }

  /** What returns a promise reports every failure through it. */
  #reduce(check: CheckReduction, options: ResultOptions): Promise<number> | undefined {
    if (options?.out === undefined) return this.#reduceToHost(check, options);
    reduceOnDevice(this.liveState(), check, options);
    return undefined;
  }

  async #reduceToHost(check: CheckReduction, options: ResultOptions): Promise<number> {
    return reduceToHost(this.liveState(), check, options);
  }
}

const LEAST_WORKSPACE_BYTES = 16 * 2 ** 10;

/** What NVIDIA recommends. */
function usualWorkspaceBytes({ device }: Context): number {
  return (device.computeCapability.major >= 9 ? 32 : 4) * 2 ** 20;
}

/** Opens cuBLAS in a context. The result keeps the context's device alive. */
export function createCublas(context: Context, options: CublasOptions = {}): Promise<Cublas> {
  return openHandle(context, options, {
    name: 'cuBLAS',
    options: ['workspaceBytes'],
    async create(opened) {
      const { workspaceBytes = usualWorkspaceBytes(context) } = options;
      checkInteger(workspaceBytes, 'workspaceBytes', LEAST_WORKSPACE_BYTES);
      return new Cublas(new CublasState(context, await sharedHandleOf(opened), workspaceBytes));
    },
  });
}
