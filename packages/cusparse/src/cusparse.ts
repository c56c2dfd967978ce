import type { Memory, WaitOptions } from '@warpline/core';
import { checkOneOf, checkOptions } from '@warpline/core/library';
import type { Context, Stream, StreamOptions } from '@warpline/cuda';
import { LibraryHandle, openHandle } from '@warpline/cuda/library';
import { CusparseState } from './cusparse-state.ts';
import type { SparseType } from './elements.ts';
import { checkMatrix, type SparseMatrix } from './matrix.ts';
import type { Call } from './native/call.ts';
import { handleOf } from './native/handles.ts';
import { convert, toArrays, toDense } from './operations/conversions.ts';
import { createMatrix, fromDense } from './operations/creation.ts';
import { spmm, spmv } from './operations/dense-products.ts';
import { spgemm } from './operations/sparse-product.ts';
import type {
  DenseOptions,
  FromDenseOptions,
  MatrixArrays,
  MatrixData,
  SpmmOptions,
  SpmvOptions,
  TriangularOptions,
  TypeOfValues,
  ValueData,
} from './options.ts';
import { FORMATS, type SparseFormat } from './storage.ts';
import { createTriangularSolver, type TriangularSolver } from './triangular-solver.ts';

/** Options of {@link createCusparse}. */
export interface CusparseOptions {
  /** Where its work goes. By default it follows the context's current stream. */
  readonly stream?: Stream | undefined;
}

const SPMV_OPTIONS = ['alpha', 'beta', 'transpose', 'incX', 'incY', 'stream'];
const SPMM_OPTIONS = ['n', 'alpha', 'beta', 'transposeA', 'layout', 'ldb', 'ldc', 'stream'];

/**
 * Sparse linear algebra on one GPU. What returns a promise takes its inputs as they are at the call.
 * All else is enqueued at once, and can be captured in a graph. Matrices, solvers and graphs stay
 * usable after it is disposed.
 */
export class Cusparse extends LibraryHandle {
  /** @internal */
  constructor(state: CusparseState) {
    super(state);
  }

  /**
   * The `cusparseHandle_t`, for raw calls. Reading it makes the context current, and sets the stream
   * and host pointer mode: read it anew for each call.
   */
  get handle(): bigint {
    using call = this.liveState<CusparseState>().call(undefined);
    call.run('handle', { reads: [], writes: [] }, () => call.context.enter());
    return call.handle;
  }

  /**
   * A matrix of copies of some arrays. Their indices are checked on the host, and an error names the
   * first wrong one. Entries are sorted, and those of one place are summed.
   *
   * @example
   * await sparse.createMatrix({ format: 'csr', shape: [2, 3], offsets, indices, values });
   */
  async createMatrix<F extends SparseFormat, Values extends ValueData<SparseType>>(
    data: MatrixData<F, Values>,
    options: WaitOptions = {},
  ): Promise<SparseMatrix<TypeOfValues<Values>, F>> {
    return createMatrix(this.liveState(), data as MatrixData, options) as never;
  }

  /** A matrix of those elements of a dense one that are not zero. */
  async fromDense<T extends SparseType, F extends SparseFormat = 'csr'>(
    dense: Memory<T>,
    options: FromDenseOptions<F>,
  ): Promise<SparseMatrix<T, NoInfer<F>>> {
    return fromDense(this.liveState(), dense, options) as never;
  }

  /** Writes every element of `a`, zeros too, into `dense`. */
  toDense<T extends SparseType>(
    a: SparseMatrix<T>,
    dense: Memory<NoInfer<T>>,
    options: DenseOptions & StreamOptions = {},
  ): void {
    using call = this.#call(options, ['layout', 'ld', 'stream']);
    toDense(call, this.#check(a), dense, options);
  }

  /** A copy of `a` in another format, or in the same. */
  async convert<T extends SparseType, F extends SparseFormat>(
    a: SparseMatrix<T>,
    format: F,
    options: WaitOptions = {},
  ): Promise<SparseMatrix<T, F>> {
    return convert(
      this.liveState(),
      this.#check(a),
      checkOneOf(format, 'format', FORMATS),
      options,
    ) as never;
  }

  /** Copies of the indices and the values of `a`, in its format. */
  toArrays<T extends SparseType, F extends SparseFormat>(
    a: SparseMatrix<T, F>,
    options: StreamOptions = {},
  ): MatrixArrays<T, F> {
    using call = this.#call(options, ['stream']);
    return toArrays(call, this.#check(a)) as never;
  }

  /** `y = alpha × a × x + beta × y`. */
  spmv<T extends SparseType>(
    a: SparseMatrix<T>,
    x: Memory<NoInfer<T>>,
    y: Memory<NoInfer<T>>,
    options: SpmvOptions = {},
  ): void {
    using call = this.#call(options, SPMV_OPTIONS);
    spmv(call, this.#check(a), x, y, options);
  }

  /** `c = alpha × a × b + beta × c`, for dense `b` and `c` of `n` columns. */
  spmm<T extends SparseType>(
    a: SparseMatrix<T>,
    b: Memory<NoInfer<T>>,
    c: Memory<NoInfer<T>>,
    options: SpmmOptions,
  ): void {
    using call = this.#call(options, SPMM_OPTIONS);
    spmm(call, this.#check(a), b, c, options);
  }

  /** The product of two sparse matrices. Where terms cancel, it has an entry of zero. */
  async spgemm<T extends SparseType>(
    a: SparseMatrix<T>,
    b: SparseMatrix<NoInfer<T>>,
    options: WaitOptions = {},
  ): Promise<SparseMatrix<T, 'csr'>> {
    return spgemm(this.liveState(), this.#check(a), this.#check(b, 'b'), options) as never;
  }

  /** Analyses a triangle of `a`, for any number of solves. A zero on its diagonal is `SINGULAR_MATRIX`. */
  async createTriangularSolver<T extends SparseType>(
    a: SparseMatrix<T>,
    options: TriangularOptions = {},
  ): Promise<TriangularSolver<T>> {
    return createTriangularSolver(this.liveState(), this.#check(a), options) as never;
  }

  #call(options: StreamOptions, known: readonly string[]): Call {
    const state = this.liveState<CusparseState>();
    checkOptions(options, 'options', known);
    return state.call(options.stream);
  }

  #check(matrix: unknown, name = 'a'): SparseMatrix {
    return checkMatrix(matrix, name, this.liveState().context);
  }
}

/** Opens cuSPARSE in a context. The result keeps the context's device alive. */
export function createCusparse(context: Context, options: CusparseOptions = {}): Promise<Cusparse> {
  return openHandle(context, options, {
    name: 'cuSPARSE',
    create: async (opened) => new Cusparse(new CusparseState(context, await handleOf(opened))),
  });
}
