// The last elements of each array row's result, from plain loops in fp64.
import { CALL_OPTION, type Input, type WorkName } from './array-work.ts';
import { expressions } from './expressions.ts';

/** Gives at least one of the last elements, and at most a row of them. */
type Reference = (inputs: readonly Float32Array[], shape: Input['shape']) => ArrayLike<number>;

const at = (x: ArrayLike<number> | undefined, index: number): number => x?.[index] as number;

/** An expression of the fused rows, on the last run of its first input's elements. */
function likeFused(name: keyof typeof expressions, ...names: string[]): Reference {
  return (inputs, shape) => {
    const { length } = inputs[0] as Float32Array;
    const size = shape.length > 1 ? at(shape, 1) : Math.min(length, 1024);
    const named = Object.fromEntries(names.map((each, index) => [each, inputs[index]]));
    return expressions[name].exact(named as never, { run: length / size - 1, size }, CALL_OPTION);
  };
}

const standardize: Reference = ([x], [rows = 0, columns = 0]) => {
  const [sums, squares] = [new Float64Array(columns), new Float64Array(columns)];
  for (let index = 0; index < rows * columns; index++) {
    const column = index % columns;
    sums[column] = at(sums, column) + at(x, index);
    squares[column] = at(squares, column) + at(x, index) ** 2;
  }
  return sums.map((sum, column) => {
    const mean = sum / rows;
    const deviation = Math.sqrt(at(squares, column) / rows - mean ** 2);
    return (at(x, (rows - 1) * columns + column) - mean) / deviation;
  });
};

const stencil: Reference = ([x], [rows = 0, columns = 0]) =>
  Array.from({ length: columns - 2 }, (_, column) => {
    const centre = (rows - 2) * columns + column + 1;
    return [-columns, columns, -1, 1].reduce((sum, step) => sum + at(x, centre + step), 0) / 4;
  });

const nearest: Reference = ([points, centres], [count = 0, width = 0]) =>
  Array.from({ length: Math.min(count, 1024) }, (_, back) => {
    const start = (count - 1 - back) * width;
    const distances = new Float64Array((centres?.length ?? 0) / width);
    for (const [index, value] of centres?.entries() ?? []) {
      const centre = Math.floor(index / width);
      distances[centre] =
        at(distances, centre) + (at(points, start + (index % width)) - value) ** 2;
    }
    return distances.indexOf(Math.min(...distances));
  }).reverse();

/** The greatest values lie in the top thousandth of the range, so only those are sorted. */
const sort: Reference = ([x = new Float32Array()]) => {
  const greatest = x.reduce((most, value) => Math.max(most, value));
  return x.filter((value) => value >= 0.999 * greatest).sort();
};

export const arrayReferences: Readonly<Record<WorkName, Reference>> = {
  add: ([x, y]) =>
    Array.from(x?.subarray(-1024) ?? [], (value, index) => value + at(y?.subarray(-1024), index)),
  chain: likeFused('chain', 'spot', 'strike', 'years'),
  sum: likeFused('sum', 'x'),
  'sum-0': likeFused('sum-0', 'x'),
  'sum-1': likeFused('sum-1', 'x'),
  softmax: likeFused('softmax', 'x'),
  standardize,
  stencil,
  transposed: likeFused('transposed', 'x'),
  nearest,
  cumulative: likeFused('sum', 'x'),
  sort,
};
