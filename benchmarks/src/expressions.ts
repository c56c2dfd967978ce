// The work of the fused rows. python/torch_compile_peer.py has the same, operation for operation.
import { defineGraph, describeTensor, type OperationGraph, ops, type Value } from '@warpline/cudnn';

/** Each input has `size` × `size` elements. */
export type Operands = {
  readonly size: number;
  /** Of each input: one axis, or two of `size`. */
  readonly shape: readonly number[];
  /** The inputs by name, and the bounds of their values. */
  readonly ranges: Readonly<Record<string, readonly [low: number, high: number]>>;
  /** Numbers that are fixed when the expression is compiled. */
  readonly constants: Readonly<Record<string, number>>;
};

export interface Expression<Input extends string = string, Constant extends string = string> {
  define(inputs: Record<Input, Value<'f32'>>, constants: Record<Constant, number>): Value<'f32'>;
  /** One run of `size` elements of the result, or all of a shorter result, in fp64. */
  exact(
    inputs: Record<Input, Float32Array>,
    place: { readonly run: number; readonly size: number },
    constants: Record<Constant, number>,
  ): ArrayLike<number>;
}

/** By a series whose terms have one sign, so that none cancels. Beyond 6 it is ±1 in fp64. */
function erf(x: number): number {
  if (Math.abs(x) > 6) return Math.sign(x);
  let total = 0;
  for (let n = 0, term = x; n < 128; n++, term *= (2 * x * x) / (2 * n + 1)) total += term;
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * total;
}

const rowOf = (x: Float32Array, row: number, size: number): Float64Array =>
  new Float64Array(x.subarray(row * size, (row + 1) * size));

function sumOf(x: ArrayLike<number>): number {
  let total = 0;
  for (let at = 0; at < x.length; at++) total += x[at] as number;
  return total;
}

const chain: Expression<'spot' | 'strike' | 'years', 'rate' | 'volatility'> = {
  define({ spot, strike, years }, { rate, volatility }) {
    const { add, divide, multiply, subtract } = ops;
    const normal = (d: Value<'f32'>): Value<'f32'> =>
      multiply(add(ops.erf(multiply(d, Math.SQRT1_2)), 1), 0.5);
    const spread = multiply(ops.sqrt(years), volatility);
    const drift = multiply(years, rate + volatility ** 2 / 2);
    const d1 = divide(add(ops.log(divide(spot, strike)), drift), spread);
    const discounted = multiply(strike, ops.exp(multiply(years, -rate)));
    return subtract(multiply(spot, normal(d1)), multiply(discounted, normal(subtract(d1, spread))));
  },
  exact(inputs, { run, size }, { rate, volatility }) {
    const normal = (d: number): number => (erf(d * Math.SQRT1_2) + 1) / 2;
    return rowOf(inputs.spot, run, size).map((spot, at) => {
      const strike = inputs.strike[run * size + at] as number;
      const years = inputs.years[run * size + at] as number;
      const spread = Math.sqrt(years) * volatility;
      const d1 = (Math.log(spot / strike) + years * (rate + volatility ** 2 / 2)) / spread;
      return spot * normal(d1) - strike * Math.exp(-rate * years) * normal(d1 - spread);
    });
  },
};

const sum: Expression<'x'> = {
  define: ({ x }) => ops.reduce('sum', x),
  exact: ({ x }) => [sumOf(x)],
};

const columnSums: Expression<'x'> = {
  define: ({ x }) => ops.reduce('sum', x, { axes: [0] }),
  exact({ x }, { size }) {
    const totals = new Float64Array(size);
    for (let at = 0; at < x.length; at++) {
      totals[at % size] = (totals[at % size] as number) + (x[at] as number);
    }
    return totals;
  },
};

const rowSums: Expression<'x'> = {
  define: ({ x }) => ops.reduce('sum', x, { axes: [1] }),
  exact: ({ x }, { size }) => Array.from({ length: size }, (_, row) => sumOf(rowOf(x, row, size))),
};

const softmax: Expression<'x'> = {
  define: ({ x }) => ops.softmax(x, { axis: 1 }),
  exact({ x }, { run, size }) {
    const powers = rowOf(x, run, size).map(Math.exp);
    const total = sumOf(powers);
    return powers.map((power) => power / total);
  },
};

const transposed: Expression<'x'> = {
  define: ({ x }) => ops.add(x, ops.transpose(x)),
  exact: ({ x }, { run, size }) =>
    rowOf(x, run, size).map((value, column) => value + (x[column * size + run] as number)),
};

export const expressions = {
  chain,
  sum,
  'sum-0': columnSums,
  'sum-1': rowSums,
  softmax,
  transposed,
};

/** Its output is named `y`. */
export function graphOf(
  expression: Expression,
  { shape, ranges, constants }: Operands,
): OperationGraph<Record<string, 'f32'> & { y: 'f32' }> {
  const tensor = describeTensor('f32', shape);
  const inputs = Object.fromEntries(Object.keys(ranges).map((name) => [name, tensor]));
  return defineGraph(inputs, (values) => ({ y: expression.define(values, constants) }));
}
