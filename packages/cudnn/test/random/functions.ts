// The functions of one number, from their definitions.

export interface Unary {
  f(x: number): number;
  /** Its error in roundings, of which two make an ulp. With 0 it is exact. */
  readonly roundings: number;
  /** The largest term of a composite function, which its error is also relative to. */
  term?(x: number): number;
  /** The most slope. Without it the function is monotonic on each side of 0. */
  readonly steepest?: number;
  /** Whether the result is unspecified, or jumps, somewhere from `low` to `high`. */
  breaks?(low: number, high: number): boolean;
}

export const LIBRARY_ROUNDINGS = 16;
const ROOT_PI = Math.sqrt(Math.PI);
const ODD_RECIPROCALS = Float64Array.from({ length: 100 }, (_, n) => 1 / (2 * n + 1));

/** By a series of positive terms near 0, and by the continued fraction of erfc beyond. */
function erf(x: number): number {
  const size = Math.abs(x);
  if (!(size < 6)) return Math.sign(x);
  if (size > 2.5) {
    let fraction = size;
    for (let n = 48; n > 0; n--) fraction = size + n / 2 / fraction;
    return Math.sign(x) * (1 - Math.exp(-x * x) / ROOT_PI / fraction);
  }
  let total = 1;
  for (let n = 1, term = 1; term > 1e-17; n++) {
    term *= 2 * x * x * ODD_RECIPROCALS[n];
    total += term;
  }
  return x * ((2 / ROOT_PI) * Math.exp(-x * x) * total);
}

const sigmoid = (x: number): number => 1 / (1 + Math.exp(-x));
const normalShare = (x: number): number => (1 + erf(x * Math.SQRT1_2)) / 2;
const [TANH_SCALE, TANH_CUBIC] = [Math.sqrt(2 / Math.PI), 0.044715];
const cubicTanh = (x: number): number => Math.tanh(TANH_SCALE * (x + TANH_CUBIC * x * x * x));

const exact = (f): Unary => ({ f, roundings: 0 });
const library = (f, more?: Partial<Unary>): Unary => ({ f, roundings: LIBRARY_ROUNDINGS, ...more });
const one = (): number => 1;
const gated = (gate): Unary =>
  library((x) => x * gate(x), { term: Math.abs, steepest: 1.2, breaks: (x) => x === -Infinity });

export const UNARY: Record<string, Unary> = {
  abs: exact(Math.abs),
  negate: exact((x) => -x),
  ceil: exact(Math.ceil),
  floor: exact(Math.floor),
  exp: library(Math.exp),
  log: library(Math.log),
  sqrt: library(Math.sqrt),
  rsqrt: library((x) => 1 / Math.sqrt(x)),
  reciprocal: library((x) => 1 / x),
  sin: library(Math.sin, { steepest: 1 }),
  cos: library(Math.cos, { steepest: 1 }),
  tan: library(Math.tan, {
    breaks: (low, high) => high - low > 1 || Math.tan(low) > Math.tan(high),
  }),
  erf: library(erf, { steepest: 1.2 }),
};

/** Each takes the activation's options, rounded to the compute type. */
export const ACTIVATIONS: Record<string, (options) => Unary> = {
  relu: ({ negativeSlope = 0, max = Infinity }) => ({
    f: (x) => (x < 0 ? negativeSlope && negativeSlope * x : Math.min(x, max)),
    roundings: negativeSlope ? 2 : 0,
  }),
  elu: ({ alpha = 1 }) =>
    library((x) => (x > 0 ? x : alpha * Math.expm1(x)), {
      term: (x) => (x > 0 ? 0 : Math.abs(alpha)),
    }),
  softplus: ({ beta = 1 }) =>
    library((x) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(beta * x))) / beta, {
      term: () => 1 / beta,
    }),
  silu: () => gated(sigmoid),
  gelu: () => gated(normalShare),
  geluTanh: () => gated((x) => (1 + cubicTanh(x)) / 2),
  sigmoid: () => library(sigmoid, { term: one }),
  tanh: () => library(Math.tanh),
};

/** The derivatives of the activations. */
export const SLOPES: Record<string, (options) => Unary> = {
  relu: ({ negativeSlope = 0, max = Infinity }) => ({
    ...exact((x) => (x < 0 ? negativeSlope : x < max ? 1 : 0)),
    breaks: (low, high) => (low <= 0 && high >= 0) || (low <= max && high >= max),
  }),
  elu: ({ alpha = 1 }) =>
    library((x) => (x > 0 ? 1 : alpha * Math.exp(x)), {
      term: () => Math.abs(alpha),
      breaks: (low, high) => alpha !== 1 && low <= 0 && high >= 0,
    }),
  softplus: ({ beta = 1 }) => library((x) => sigmoid(beta * x), { term: one }),
  silu: () =>
    library((x) => sigmoid(x) * (1 + x * sigmoid(-x)), {
      term: (x) => 1 + Math.min(Math.abs(x), 40),
      steepest: 0.5,
    }),
  gelu: () =>
    library((x) => normalShare(x) + (x * Math.exp((-x * x) / 2) * Math.SQRT1_2) / ROOT_PI, {
      term: one,
      steepest: 0.8,
    }),
  geluTanh: () =>
    library(
      (x) => {
        const t = cubicTanh(x);
        const rise = t * t === 1 ? 0 : x * (1 - t * t) * TANH_SCALE * (1 + 3 * TANH_CUBIC * x * x);
        return (1 + t + rise) / 2;
      },
      { term: (x) => 1 + Math.min(x * x, 64) / 2, steepest: 0.9 },
    ),
  sigmoid: () => library((x) => sigmoid(x) * sigmoid(-x), { term: one }),
  tanh: () => library((x) => 1 - Math.tanh(x) ** 2, { term: () => 2 }),
};

/** The functions of two numbers. `pow` is C's. */
export const BINARY: Record<string, (a: number, b: number) => number> = {
  add: (a, b) => a + b,
  subtract: (a, b) => a - b,
  multiply: (a, b) => a * b,
  divide: (a, b) => a / b,
  remainder: (a, b) => a % b,
  pow: (a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b),
  min: Math.min,
  max: Math.max,
  and: Math.min,
  or: Math.max,
};

export const COMPARISONS: Record<string, (a: number, b: number) => boolean> = {
  equal: (a, b) => a === b,
  notEqual: (a, b) => a !== b,
  greater: (a, b) => a > b,
  greaterOrEqual: (a, b) => a >= b,
  less: (a, b) => a < b,
  lessOrEqual: (a, b) => a <= b,
};
