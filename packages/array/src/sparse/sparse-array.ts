import { ArgumentError, WarplineError } from '@warpline/core';
import { describe, FactoryMade, inspectAs, sameShape, showShape } from '@warpline/core/library';
import { checkOffset } from '../arguments.ts';
import { callFunction } from '../calling.ts';
import type { ArrayDType, ComplexType, Promote } from '../dtypes.ts';
import { currentEngine } from '../engine/engine.ts';
import { conj, multiply, negative } from '../functions/elementwise.ts';
import { type Complex, NDArray, nodeIn } from '../ndarray.ts';
import { isWeakScalar } from '../operands.ts';
import { handOut } from '../scopes.ts';
import { assemble, joined, withoutZeros } from './assembly.ts';
import {
  checkSparseType,
  denseOf,
  diagonalOf,
  type Entries,
  formatOf,
  inFormat,
  type MatrixShape,
  type SparseDType,
  type SparseFormat,
  sparseValues,
  transposed,
  tripletsOf,
} from './entries.ts';
import { denseProduct, sparseProduct } from './products.ts';
import { Temporaries } from './temporaries.ts';

/** Indices that a matrix has in the formats `Of` alone. */
export type IndicesIn<F extends SparseFormat, Of extends SparseFormat> = F extends Of
  ? NDArray<'i32'>
  : undefined;

/**
 * An immutable sparse matrix, whose entries are distinct and sorted. Its arrays are its own: `dispose`
 * and `np.scope` free them together.
 */
export class SparseArray<
    out D extends SparseDType = SparseDType,
    out F extends SparseFormat = SparseFormat,
  >
  extends FactoryMade
  implements Disposable
{
  /** The numbers of rows and of columns. */
  readonly shape: MatrixShape;
  /** How its indices are stored. */
  readonly format: F;
  /** The value of each entry. */
  readonly data: NDArray<D>;
  /** The column of each entry of CSR, or the row of each of CSC. */
  readonly indices: IndicesIn<F, 'csr' | 'csc'>;
  /** Where each row of CSR or column of CSC starts, and then `nnz`. */
  readonly indptr: IndicesIn<F, 'csr' | 'csc'>;
  /** The row of each entry of COO. */
  readonly row: IndicesIn<F, 'coo'>;
  /** The column of each entry of COO. */
  readonly col: IndicesIn<F, 'coo'>;
  readonly #entries: Entries;

  /** @internal */
  constructor(given: Entries) {
    super();
    const shape = Object.freeze([...given.shape] as const);
    const [major, minor, data] = [handOut(given.major), handOut(given.minor), handOut(given.data)];
    this.#entries = { ...given, shape, major, minor, data };
    const coordinates = given.isCompressed ? undefined : tripletsOf(this.#entries);
    this.shape = shape;
    this.format = formatOf(given) as F;
    this.data = data as NDArray<D>;
    this.indices = (coordinates ? undefined : minor) as never;
    this.indptr = (coordinates ? undefined : major) as never;
    this.row = coordinates?.row as never;
    this.col = coordinates?.col as never;
  }

  /** @internal For the array function that is running. */
  get entries(): Entries {
    if (this.disposed) {
      const message =
        'This sparse matrix has been disposed, by dispose() or at the end of its scope';
      throw new WarplineError('DISPOSED', message);
    }
    nodeIn(currentEngine(), this.data);
    return this.#entries;
  }

  /** The type of its elements. */
  get dtype(): D {
    return this.data.dtype;
  }

  /** The number of its entries, of which some may be zero. */
  get nnz(): number {
    return this.data.size;
  }

  /** Whether it or one of its arrays has been disposed, or its scope has ended. */
  get disposed(): boolean {
    const { major, minor, data } = this.#entries;
    return major.disposed || minor.disposed || data.disposed;
  }

  /** Its transpose, in the same memory: CSR becomes CSC, and the reverse. */
  get T(): SparseArray<D, F extends 'csr' ? 'csc' : F extends 'csc' ? 'csr' : 'coo'> {
    return this.#derive(transposed);
  }

  /** It as CSR, the format for repeated products. */
  toCsr(): SparseArray<D, 'csr'> {
    return this.#derive((entries) => inFormat(entries, 'csr'));
  }

  /** It as CSC. */
  toCsc(): SparseArray<D, 'csc'> {
    return this.#derive((entries) => inFormat(entries, 'csc'));
  }

  /** It as COO. */
  toCoo(): SparseArray<D, 'coo'> {
    return this.#derive((entries) => inFormat(entries, 'coo'));
  }

  /** It as an ordinary array. */
  toDense(): NDArray<D> {
    return this.#call(() => denseOf(this.entries));
  }

  /** A diagonal as an ordinary array: the main one, or that `offset` columns to its right. */
  diagonal(offset = 0): NDArray<D> {
    return this.#call(() => diagonalOf(this.entries, checkOffset(offset, 'offset')));
  }

  /** It with values of another type. Complex to real is an error. */
  astype<U extends SparseDType>(dtype: U): SparseArray<U, F> {
    return this.#withData((data) => sparseValues(data, checkSparseType(dtype ?? null)));
  }

  /** Its complex conjugate. */
  conj(): SparseArray<D, F> {
    return this.#withData(conj);
  }

  /** It times a number. */
  multiply(factor: number): SparseArray<D, F>;
  /** It times a complex number. */
  multiply(factor: Complex): SparseArray<ComplexType, F>;
  multiply(factor: number | Complex): unknown {
    if (isWeakScalar(factor)) return this.#withData((data) => multiply(data, factor));
    throw new ArgumentError('factor', 'a number or { re, im }', describe(factor));
  }

  /** The sum of two sparse matrices, in the format of this one and without zeros. */
  add<U extends SparseDType>(
    other: SparseArray<U>,
  ): Promise<SparseArray<Promote<D, U> & SparseDType, F>> {
    return this.#call(async () => sumOf(this.entries, entriesOf(other, 'other')));
  }

  /** The difference of two sparse matrices, in the format of this one and without zeros. */
  subtract<U extends SparseDType>(
    other: SparseArray<U>,
  ): Promise<SparseArray<Promote<D, U> & SparseDType, F>> {
    return this.#call(async () => {
      const entries = entriesOf(other, 'other');
      return sumOf(this.entries, { ...entries, data: negative(entries.data) });
    });
  }

  /** It without the entries that are zero. */
  eliminateZeros(): Promise<SparseArray<D, F>> {
    return this.#call(async () => {
      using held = new Temporaries('Making a sparse matrix');
      const entries = held.make(() => this.entries);
      return new SparseArray(await withoutZeros(held, entries));
    });
  }

  /** Its product with a vector or a dense matrix, which is lazy. It needs a GPU and cuSPARSE. */
  matmul<U extends ArrayDType>(other: NDArray<U>): NDArray<Promote<D, U>>;
  /** Its product with a sparse matrix, without zeros. It needs a GPU and cuSPARSE. */
  matmul<U extends SparseDType>(
    other: SparseArray<U>,
  ): Promise<SparseArray<Promote<D, U> & SparseDType, 'csr'>>;
  matmul(other: NDArray | SparseArray): unknown {
    if (!(other instanceof SparseArray)) {
      return callFunction(this.data.engine, denseProduct, [this.#entries, other], true);
    }
    return this.#call(async () => {
      using held = new Temporaries('A product of sparse matrices');
      const product = await sparseProduct(held, this.entries, other.entries);
      return new SparseArray(await withoutZeros(held, product));
    });
  }

  /** Gives it up. Its memory goes once nothing else needs it. Never waits, and may be repeated. */
  dispose(): void {
    const { major, minor, data } = this.#entries;
    for (const array of [major, minor, data]) array.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #call<R>(work: () => unknown): R {
    return callFunction(this.data.engine, work, [], false) as R;
  }

  #derive<R>(change: (entries: Entries) => Entries): R {
    return this.#call(() => new SparseArray(change(this.entries)));
  }

  #withData<R>(change: (data: NDArray) => NDArray): R {
    return this.#derive((entries) => ({ ...entries, data: change(entries.data) }));
  }
}

inspectAs(SparseArray, ({ dtype, shape, format, nnz }) => ({ dtype, shape, format, nnz }));

/** The entries of an argument that must be a sparse matrix. */
export function entriesOf(value: unknown, argument: string): Entries {
  if (value instanceof SparseArray) return value.entries;
  const received = value instanceof NDArray ? 'a dense array' : describe(value);
  throw new ArgumentError(argument, 'a sparse matrix, such as np.sparse.csrArray gives', received);
}

async function sumOf(a: Entries, b: Entries): Promise<SparseArray> {
  if (!sameShape(a.shape, b.shape)) {
    throw new ArgumentError('other', `of shape ${showShape(a.shape)}`, showShape(b.shape));
  }
  using held = new Temporaries('Making a sparse matrix');
  const triplets = held.make(() => joined(tripletsOf(a), tripletsOf(b)));
  return new SparseArray(await withoutZeros(held, await assemble(held, triplets, formatOf(a))));
}
