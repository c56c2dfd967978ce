// A sparse matrix times a vector or a dense matrix.
import { alignUp, checkInteger } from '@warpline/core/library';
import type { DeviceArray } from '@warpline/cuda';
import { sizeClassOf } from '@warpline/cuda/library';
import {
  checkDense,
  checkLayout,
  checkTranspose,
  type Dense,
  packedInput,
  sizeOf,
  writePacked,
} from '../dense.ts';
import { dataTypeOf, type Floats, partsOf, scalarOf } from '../elements.ts';
import { cusparseSpMMAlg_t, cusparseSpMVAlg_t } from '../generated/cusparse-constants.ts';
import { conjugateKernel } from '../kernels/conjugate.ts';
import { launch } from '../kernels/launch.ts';
import { hasShortRows, shortRowsKernel } from '../kernels/short-rows.ts';
import type { SparseMatrix } from '../matrix.ts';
import type { Call } from '../native/call.ts';
import {
  type Columns,
  describeCsr,
  describeDense,
  describeVector,
  operationOf,
} from '../native/descriptors.ts';
import type {
  MatrixLayout,
  ProductOptions,
  SpmmOptions,
  SpmvOptions,
  Transpose,
} from '../options.ts';
import { arraysOf, type Csr, MOST_SIZE, reversed } from '../storage.ts';

/** `output = alpha × op(matrix) × input + beta × output`, in arrays without gaps, of `n` columns. */
interface Product {
  readonly matrix: Csr;
  readonly transpose: Transpose;
  readonly input: DeviceArray;
  readonly alpha: Floats;
  readonly beta: Floats;
  readonly n: number;
  readonly layout: MatrixLayout;
}

/** With 2²⁰ columns, cuSPARSE reports success for a column-major product that is wrong. */
const MOST_COLUMNS = 2 ** 18;

const isZero = (scalar: Floats): boolean => scalar.every((part) => part === 0);

const kindOf = (routine: string, { matrix, transpose, n, layout, beta }: Product): string =>
  `${routine} ${dataTypeOf(matrix)} ${transpose} ${sizeClassOf(n)} ${layout} ${isZero(beta)}`;

function multiplyVector(call: Call, product: Product, output: DeviceArray): void {
  const { matrix, transpose, input } = product;
  const [m, k] = transpose ? reversed(matrix.shape) : matrix.shape;
  if (!transpose && hasShortRows(matrix)) {
    const { offsets, indices, values, dtype, longestRow } = matrix;
    const given = {
      offsets,
      indices,
      values,
      x: input,
      y: output,
      alpha: product.alpha,
      beta: product.beta,
    };
    launch(call, shortRowsKernel(dtype, longestRow as number), m, given);
    return;
  }
  const args = [
    call.handle,
    operationOf(transpose, matrix),
    product.alpha,
    describeCsr(call, matrix),
    describeVector(call, matrix, input, k),
    product.beta,
    describeVector(call, matrix, output, m),
    dataTypeOf(matrix),
    // The second adds in a fixed order, but only without a transposition.
    transpose ? cusparseSpMVAlg_t.CUSPARSE_SPMV_CSR_ALG1 : cusparseSpMVAlg_t.CUSPARSE_SPMV_CSR_ALG2,
  ] as const;
  const buffer = call.bufferFor((sparse, out) => sparse.cusparseSpMV_bufferSize(...args, out));
  call.run(
    kindOf('SpMV', product),
    { reads: [...arraysOf(matrix), input], writes: [output, buffer] },
    (sparse) => sparse.cusparseSpMV(...args, buffer.address),
  );
}

function multiplyColumns(
  call: Call,
  product: Product,
  output: DeviceArray,
  columns: Columns,
): void {
  const { matrix, transpose, input, n, layout } = product;
  const [m, k] = transpose ? reversed(matrix.shape) : matrix.shape;
  const args = [
    call.handle,
    operationOf(transpose, matrix),
    operationOf(false, matrix),
    product.alpha,
    describeCsr(call, matrix),
    describeDense(call, matrix, input, [k, n], layout, columns),
    product.beta,
    describeDense(call, matrix, output, [m, n], layout, columns),
    dataTypeOf(matrix),
    cusparseSpMMAlg_t.CUSPARSE_SPMM_ALG_DEFAULT,
  ] as const;
  const buffer = call.bufferFor((sparse, out) => sparse.cusparseSpMM_bufferSize(...args, out));
  call.run(
    kindOf('SpMM', product),
    { reads: [...arraysOf(matrix), input], writes: [output, buffer] },
    (sparse) => sparse.cusparseSpMM(...args, buffer.address),
  );
}

function multiplyMatrix(call: Call, product: Product, output: DeviceArray): void {
  const { n } = product;
  // Equal parts, each of which starts at an aligned address.
  const step = alignUp(Math.ceil(n / Math.ceil(n / MOST_COLUMNS)), 4);
  for (let first = 0; first < n; first += step) {
    multiplyColumns(call, product, output, [first, Math.min(step, n - first)]);
  }
}

type Factors = Pick<Product, 'matrix' | 'transpose' | 'input' | 'alpha'>;

/**
 * Factors whose product is zero, with which cuSPARSE only scales the output: a column of `m` with
 * one entry of 0, and a row of `n` zeros.
 */
function zeroFactors(call: Call, a: SparseMatrix, m: number, n: number): Factors {
  const matrix = call.allocCsr(a, [m, 1], 1);
  const input = call.alloc(a.dtype, n * partsOf(a));
  for (const array of [...arraysOf(matrix), input]) call.fillWords(array, 0);
  call.fillWords(matrix.offsets, 1, 1);
  return { matrix, transpose: false, input, alpha: scalarOf(a, 1, 'alpha') };
}

/** `op(a)` as an operation on compressed rows. */
function operandOf(
  call: Call,
  a: SparseMatrix,
  transpose: Transpose,
): Pick<Product, 'matrix' | 'transpose'> {
  if (a.format !== 'csc') return { matrix: a.stored, transpose };
  if (transpose !== 'conjugate' || !a.complex) return { matrix: a.stored, transpose: !transpose };
  // cuSPARSE cannot conjugate a matrix without transposing it.
  const values = call.alloc(a.dtype, a.stored.values.length);
  launch(call, conjugateKernel(a.dtype), a.nnz, { source: a.stored.values, target: values });
  return { matrix: { ...a.stored, values }, transpose: false };
}

interface Request {
  readonly transpose: Transpose;
  readonly input: Dense;
  readonly output: Dense;
  readonly n: number;
  readonly layout: MatrixLayout;
}

function multiply(call: Call, a: SparseMatrix, request: Request, options: ProductOptions): void {
  const { transpose, output, n, layout } = request;
  const alpha = scalarOf(a, options.alpha ?? 1, 'alpha');
  const beta = scalarOf(a, options.beta ?? 0, 'beta');
  if (sizeOf(output) === 0) return;
  const factors =
    a.nnz === 0 || isZero(alpha)
      ? zeroFactors(call, a, a.shape[transpose ? 1 : 0], n)
      : { ...operandOf(call, a, transpose), input: packedInput(call, request.input), alpha };
  const inputs = [factors.input, factors.matrix.values];
  writePacked(call, output, { inputs, isRead: !isZero(beta) }, (packed) =>
    (n === 1 ? multiplyVector : multiplyMatrix)(call, { ...factors, beta, n, layout }, packed),
  );
}

export function spmv(
  call: Call,
  a: SparseMatrix,
  x: unknown,
  y: unknown,
  options: SpmvOptions,
): void {
  const transpose = checkTranspose(options.transpose, 'transpose');
  const [m, k] = transpose ? reversed(a.shape) : a.shape;
  const layout = 'row-major';
  const input = checkDense(call.context, a, ['x', x], {
    shape: [k, 1],
    layout,
    distance: ['incX', options.incX],
  });
  const output = checkDense(call.context, a, ['y', y], {
    shape: [m, 1],
    layout,
    distance: ['incY', options.incY],
  });
  multiply(call, a, { transpose, input, output, n: 1, layout }, options);
}

export function spmm(
  call: Call,
  a: SparseMatrix,
  b: unknown,
  c: unknown,
  options: SpmmOptions,
): void {
  const transpose = checkTranspose(options.transposeA, 'transposeA');
  const [m, k] = transpose ? reversed(a.shape) : a.shape;
  const n = checkInteger(options.n, 'n', 0, MOST_SIZE);
  const layout = checkLayout(options.layout);
  const input = checkDense(call.context, a, ['b', b], {
    shape: [k, n],
    layout,
    distance: ['ldb', options.ldb],
  });
  const output = checkDense(call.context, a, ['c', c], {
    shape: [m, n],
    layout,
    distance: ['ldc', options.ldc],
  });
  multiply(call, a, { transpose, input, output, n, layout }, options);
}
