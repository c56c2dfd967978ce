import type { Dice } from '@warpline/testkit/fuzz';
import { type ArraySpec, type Draft, reachOf, vectorGrid } from './call.ts';
import {
  arrayFor,
  BLAS_TYPES,
  MOST_ROUNDED_TERMS,
  someIncrement,
  someScalar,
  someSize,
  someSpecials,
} from './choices.ts';
import type { Format } from './formats.ts';

/** Values whose squares leave the range of their sums' type, though their norm does not. */
const EXTREMES = {
  f64: [1e200, 1e-200],
  f32: [1e25, 1e-25],
  bf16: [1e25, 1e-25],
  f16: [300, 1e-3],
};

interface Vectors {
  readonly options: Draft['options'];
  readonly arrays: Record<string, ArraySpec>;
  /** `x` for both, where a vector is paired with itself. */
  readonly names: readonly string[];
}

function vectors(dice: Dice, dtype: Format, count: 1 | 2, specials: () => number[]): Vectors {
  const isLong = dice.oneIn(10);
  const n = isLong ? 2048 + dice.below(dice.oneIn(4) ? 300_000 : 30_000) : someSize(dice, 1024);
  const increment = () => (n > 40_000 ? dice.pick([undefined, 2]) : someIncrement(dice));
  const values = n > MOST_ROUNDED_TERMS ? 'whole' : dice.pick(['whole', 'signed', 'positive']);
  const givesN = dice.oneIn(2);
  const vector = (step = 1): ArraySpec => {
    const grid = vectorGrid(n, step);
    const spare = givesN ? dice.below(9) : n > 0 ? dice.below(step) : 0;
    return arrayFor(dice, dtype, grid, values, {
      length: reachOf(grid) + spare,
      specials: specials(),
    });
  };
  const incX = increment();
  const options = { n: givesN ? n : undefined, incX };
  const x = vector(incX);
  if (count === 1) return { options, arrays: { x }, names: ['x'] };
  if (dice.oneIn(10))
    return { options: { ...options, incY: incX }, arrays: { x }, names: ['x', 'x'] };
  const incY = increment();
  return { options: { ...options, incY }, arrays: { x, y: vector(incY) }, names: ['x', 'y'] };
}

export function updateCall(dice: Dice, method: 'axpy' | 'scal'): Draft {
  const dtype = dice.pick(BLAS_TYPES);
  const scaleType = dtype === 'f64' ? 'f64' : 'f32';
  const alpha = someScalar(dice);
  const isOnDevice = dice.oneIn(3);
  // The manual leaves 0 times NaN open, except that axpy with the number 0 reads no x.
  const isDefined = Math.fround(alpha) !== 0 || (method === 'axpy' && !isOnDevice);
  const specials = () => (isDefined && dice.oneIn(5) ? someSpecials(dice) : []);
  const { options, arrays, names } = vectors(dice, dtype, method === 'axpy' ? 2 : 1, specials);
  const output = names.at(-1) as string;
  arrays[output] = { ...arrays[output], isOutput: true };
  if (isOnDevice) arrays.alpha = arrayFor(dice, scaleType, vectorGrid(1), alpha);
  const args = [isOnDevice ? 'alpha' : alpha, ...names];
  return { method, args, options, arrayOptions: {}, arrays };
}

export function reductionCall(dice: Dice, method: 'dot' | 'nrm2' | 'asum' | 'iamax'): Draft {
  const dtype = dice.pick(method === 'asum' || method === 'iamax' ? ['f64', 'f32'] : BLAS_TYPES);
  // No magnitude is the largest beside a NaN.
  const isDefined = (value: number) => method !== 'iamax' || !Number.isNaN(value);
  const specials = () => (dice.oneIn(10) ? someSpecials(dice).filter(isDefined) : []);
  const { options, arrays, names } = vectors(dice, dtype, method === 'dot' ? 2 : 1, specials);
  if (method === 'nrm2' && dice.oneIn(6)) {
    arrays.x = { ...arrays.x, magnitude: dice.pick(EXTREMES[dtype]) };
  }
  // Equal magnitudes far apart, which different blocks of threads find.
  if (method === 'iamax' && dice.oneIn(2)) arrays.x = { ...arrays.x, specials: [3, -3, 3] };
  const returns = dice.pick(['awaited', 'blocking', undefined] as const);
  if (returns) return { method, args: names, options, arrayOptions: {}, arrays, returns };
  const type = method === 'iamax' ? dice.pick(['i32', 'i64'] as const) : dtype;
  arrays.out = arrayFor(dice, type, vectorGrid(1), -77, { isOutput: true });
  return { method, args: names, options, arrayOptions: { out: 'out' }, arrays };
}
