// The work of the array rows, as plain array code. python/array_peer.py has the same.
import type { Arrays, NDArray } from '@warpline/array';

export type ArrayWork = (np: Arrays, ...inputs: NDArray<'f32'>[]) => NDArray;

export const CALL_OPTION = { rate: 0.02, volatility: 0.3 };

const blackScholes: ArrayWork = (np, spot, strike, years) => {
  const { rate, volatility } = CALL_OPTION;
  const normal = (d: NDArray): NDArray => np.erf(d.multiply(Math.SQRT1_2)).add(1).multiply(0.5);
  const spread = np.sqrt(years).multiply(volatility);
  const drift = years.multiply(rate + volatility ** 2 / 2);
  const d1 = np.log(spot.divide(strike)).add(drift).divide(spread);
  const discounted = strike.multiply(np.exp(years.multiply(-rate)));
  return spot.multiply(normal(d1)).subtract(discounted.multiply(normal(d1.subtract(spread))));
};

export const arrayWork = {
  add: (_, x, y) => x.add(y),
  chain: blackScholes,
  sum: (np, x) => np.sum(x),
  'sum-0': (np, x) => np.sum(x, { axis: 0 }),
  'sum-1': (np, x) => np.sum(x, { axis: 1 }),
  softmax(np, x) {
    const powers = np.exp(x.subtract(np.max(x, { axis: 1, keepdims: true })));
    return powers.divide(np.sum(powers, { axis: 1, keepdims: true }));
  },
  standardize: (np, x) => x.subtract(np.mean(x, { axis: 0 })).divide(np.std(x, { axis: 0 })),
  stencil: (_, x) =>
    x
      .slice(':-2', '1:-1')
      .add(x.slice('2:', '1:-1'))
      .add(x.slice('1:-1', ':-2'))
      .add(x.slice('1:-1', '2:'))
      .multiply(0.25),
  transposed: (_, x) => x.add(x.T),
  nearest(np, points, centres) {
    const differences = points.slice(':', null).subtract(centres.slice(null));
    return np.argmin(np.sum(differences.pow(2), { axis: 2 }), { axis: 1 });
  },
  cumulative: (np, x) => np.cumulativeSum(x),
  sort: (np, x) => np.sort(x),
} satisfies Record<string, ArrayWork>;

export type WorkName = keyof typeof arrayWork;

/** An f32 input, whose values are spread evenly from `low` to `high`. */
export type Input = {
  readonly shape: readonly number[];
  readonly low: number;
  readonly high: number;
};

export interface ArrayCase {
  readonly id: string;
  readonly title: string;
  readonly work: WorkName;
  readonly inputs: readonly Input[];
}

const SIZE = 8192;
const SMALL = [1024];
const LARGE = [SIZE * SIZE];
const SQUARE = [SIZE, SIZE];

/** Positive by default, since a sum whose terms cancel has no bound on its relative error. */
const of = (shape: readonly number[], low = 0, high = 1): Input => ({ shape, low, high });
const options = (shape: number[]): Input[] => [
  of(shape, 50, 150),
  of(shape, 50, 150),
  of(shape, 0.25, 2),
];
const entry = (work: WorkName, title: string, inputs: Input[], id: string = work): ArrayCase => ({
  id,
  title,
  work,
  inputs,
});

export const arrayCases: readonly ArrayCase[] = [
  entry('add', 'x + y, 1,024', [of(SMALL), of(SMALL)], 'small-add'),
  entry('chain', 'Black-Scholes, 1,024', options(SMALL), 'small-chain'),
  entry('add', 'x + y, 2²⁶', [of(LARGE), of(LARGE)]),
  entry('chain', 'Black-Scholes, 2²⁶', options(LARGE)),
  entry('sum', 'Sum, 2²⁶', [of(LARGE)]),
  entry('sum-0', 'Sum over axis 0, 8192²', [of(SQUARE)]),
  entry('sum-1', 'Sum over axis 1, 8192²', [of(SQUARE)]),
  entry('softmax', 'Softmax from max, exp and sum, 8192²', [of(SQUARE, -4, 4)]),
  entry('standardize', 'Standardized columns, 8192²', [of(SQUARE)]),
  entry('stencil', 'Mean of four shifted slices, 8192²', [of(SQUARE)]),
  entry('transposed', 'x + x.T, 8192²', [of(SQUARE)]),
  entry('nearest', 'Nearest of 64 centres, 2²⁰ × 16', [
    of([2 ** 20, 16], 0, 256),
    of([64, 16], 0, 256),
  ]),
  entry('cumulative', 'Cumulative sum, 2²⁶', [of(LARGE)]),
  entry('sort', 'Sort, 2²⁶', [of(LARGE)]),
];
