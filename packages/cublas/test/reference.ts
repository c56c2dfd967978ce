// Plain fp64 arithmetic, written from the definitions and sharing nothing with the package.
import type { GemmOptions } from '@warpline/cublas';

type Values = ArrayLike<number>;

/** Where a matrix's elements lie, and the least length of an array that holds them all. */
export interface Addressing {
  readonly length: number;
  at(batch: number, row: number, column: number): number;
}

function addressing(
  { layout = 'row-major', batchCount = 1 }: GemmOptions,
  [rows, columns]: readonly [number, number],
  transposed = false,
  leading?: number,
  stride?: number,
): Addressing {
  const [storedRows, storedColumns] = transposed ? [columns, rows] : [rows, columns];
  const rowMajor = layout === 'row-major';
  const ld = leading ?? (rowMajor ? storedColumns : storedRows);
  const step = stride ?? ld * (rowMajor ? storedRows : storedColumns);
  const at = (batch: number, row: number, column: number): number => {
    const i = transposed ? column : row;
    const j = transposed ? row : column;
    return batch * step + (rowMajor ? i * ld + j : j * ld + i);
  };
  const isEmpty = rows * columns * batchCount === 0;
  return { at, length: isEmpty ? 0 : at(batchCount - 1, rows - 1, columns - 1) + 1 };
}

export function addressingOf(options: GemmOptions): Record<'a' | 'b' | 'c', Addressing> {
  const { m, n, k } = options;
  return {
    a: addressing(options, [m, k], options.transposeA, options.lda, options.strideA),
    b: addressing(options, [k, n], options.transposeB, options.ldb, options.strideB),
    c: addressing(options, [m, n], false, options.ldc, options.strideC),
  };
}

const activations = {
  none: (x: number) => x,
  relu: (x: number) => Math.max(x, 0),
  geluTanh: (x: number) =>
    0.5 * x * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3))),
};

export interface Epilogue {
  readonly addend?: Values;
  readonly bias?: Values;
  readonly activation?: keyof typeof activations;
}

/** The whole of `c` afterwards, with the gaps between its rows as they were. */
export function referenceGemm(
  a: Values,
  b: Values,
  c: Values,
  options: GemmOptions,
  { addend = c, bias, activation = 'none' }: Epilogue = {},
): Float64Array {
  const { m, n, k, alpha = 1, beta = 0, batchCount = 1, layout } = options;
  const places = addressingOf(options);
  const result = Float64Array.from(c);
  for (let batch = 0; batch < batchCount; batch++) {
    for (let row = 0; row < m; row++) {
      for (let column = 0; column < n; column++) {
        let sum = 0;
        for (let term = 0; term < k; term++) {
          sum += a[places.a.at(batch, row, term)] * b[places.b.at(batch, term, column)];
        }
        const index = places.c.at(batch, row, column);
        const shift = bias?.[layout === 'column-major' ? row : column] ?? 0;
        result[index] = activations[activation](alpha * sum + beta * addend[index] + shift);
      }
    }
  }
  return result;
}

/** Both layouts with every pair of transpositions. */
export const ARRANGEMENTS = (['row-major', 'column-major'] as const).flatMap((layout) =>
  [false, true].flatMap((transposeA) =>
    [false, true].map((transposeB) => ({ layout, transposeA, transposeB })),
  ),
);
