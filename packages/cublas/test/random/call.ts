// A generated call, as plain data.
import { inspect } from 'node:util';
import type { Storage } from './formats.ts';

/** Element (batch, row, column) lies at the sum of each of those times its step. */
export interface Grid {
  readonly sizes: readonly [batches: number, rows: number, columns: number];
  readonly steps: readonly [number, number, number];
}

/** `whole` is -2 to 2, whose sums are exact in any order. `signed` is -1 to 1, `positive` 0 to 1. */
export type Values = 'whole' | 'signed' | 'positive' | number;

export interface ArraySpec extends Grid {
  readonly dtype: Storage;
  /** How many elements past a 256-byte boundary the array starts. */
  readonly offset: number;
  readonly length: number;
  readonly values: Values;
  /** Multiplies the values. */
  readonly magnitude?: number;
  /** Each overwrites one element. */
  readonly specials?: readonly number[];
  readonly isOutput?: boolean;
}

export type Method =
  'axpy' | 'scal' | 'dot' | 'nrm2' | 'asum' | 'iamax' | 'gemv' | 'gemm' | 'matmul';

export interface Call {
  readonly seed: number;
  readonly method: Method;
  /** A string is the name of an array. */
  readonly args: readonly (string | number)[];
  /** The options that are not arrays. */
  readonly options: Readonly<Record<string, number | string | boolean | undefined>>;
  /** The options that are, each with the name of its array. */
  readonly arrayOptions: Readonly<Record<string, string>>;
  readonly arrays: Readonly<Record<string, ArraySpec>>;
  /** How a number comes back, for a reduction without `out`. */
  readonly returns?: 'awaited' | 'blocking';
  readonly runs: 'directly' | 'on another stream' | 'in a graph';
}

export type Draft = Omit<Call, 'seed' | 'runs'>;

export function vectorGrid(length: number, increment = 1): Grid {
  return { sizes: [1, length, 1], steps: [0, increment, 0] };
}

export function countOf({ sizes }: Grid): number {
  return sizes[0] * sizes[1] * sizes[2];
}

/** The least length of an array that holds the grid. */
export function reachOf(grid: Grid): number {
  if (countOf(grid) === 0) return 0;
  return grid.sizes.reduce((reach, size, axis) => reach + (size - 1) * grid.steps[axis], 1);
}

export function indexIn({ steps }: Grid, batch: number, row: number, column: number): number {
  return batch * steps[0] + row * steps[1] + column * steps[2];
}

export function forEachElement(
  grid: Grid,
  visit: (index: number, batch: number, row: number, column: number) => void,
): void {
  const [batches, rows, columns] = grid.sizes;
  for (let batch = 0; batch < batches; batch++) {
    for (let row = 0; row < rows; row++) {
      for (let column = 0; column < columns; column++) {
        visit(indexIn(grid, batch, row, column), batch, row, column);
      }
    }
  }
}

/** The call as a user would write it, and then its arrays. */
export function describeCall(call: Call): string {
  const { method, args, options, arrayOptions, arrays, returns, runs } = call;
  const settings = [
    ...Object.entries(options).flatMap(([name, value]) =>
      value === undefined ? [] : `${name}: ${inspect(value)}`,
    ),
    ...Object.entries(arrayOptions).map(([name, array]) => `${name}: ${array}`),
  ];
  const lines = Object.entries(arrays).map(([name, spec]) => {
    const { dtype, length, offset, values, magnitude, specials } = spec;
    const scaled = magnitude === undefined ? '' : ` times ${magnitude}`;
    const planted = specials?.length ? `, with ${specials.join(' ')}` : '';
    return `  ${name}: ${length} ${dtype} at offset ${offset}, values ${values}${scaled}${planted}`;
  });
  const name = returns === 'blocking' ? `${method}Sync` : method;
  return [`  ${name}(${args.join(', ')}, { ${settings.join(', ')} }), ${runs}`, ...lines].join(
    '\n',
  );
}
