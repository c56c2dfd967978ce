import { REAL_FUNCTIONS, realFunctionOf } from '../library.ts';
import { NotUnderstood } from '../parse/not-understood.ts';
import type { Token } from '../syntax.ts';
import { SCALARS, type ScalarType } from '../types.ts';
import { commonType, converted, scalarTypeOf } from './arithmetic.ts';
import { type Computation, conversionTo } from './values.ts';

type Implementation = (...values: number[]) => number;

const awayFromZero = (x: number): number => Math.sign(x) * Math.round(Math.abs(x));
const negative = (x: number): boolean => x < 0 || Object.is(x, -0);

/** The real functions that JavaScript lacks, or defines otherwise than C. */
const REAL: Readonly<Record<string, Implementation>> = {
  fabs: Math.abs,
  exp2: (x) => 2 ** x,
  exp10: (x) => 10 ** x,
  rsqrt: (x) => 1 / Math.sqrt(x),
  round: awayFromZero,
  rint: (x) => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : awayFromZero(x)),
  pow: (x, y) => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y),
  fmod: (x, y) => x % y,
  fmin: (x, y) => (Number.isNaN(x) || y < x ? y : x),
  fmax: (x, y) => (Number.isNaN(x) || y > x ? y : x),
  fdim: (x, y) => Math.max(x - y, 0),
  copysign: (x, y) => (negative(x) === negative(y) ? x : -x),
};

const isBelow = (x: number, y: number): boolean => x < y;
const absolute: Implementation = (x) => (negative(x) ? -x : x);

/** These keep the common type of their arguments, and work on bigints as on numbers. */
const GENERIC: Readonly<Record<string, Implementation>> = {
  abs: absolute,
  labs: absolute,
  llabs: absolute,
  min: (x, y) => (isBelow(y, x) ? y : x),
  max: (x, y) => (isBelow(x, y) ? y : x),
  clamp: (x, low, high) => (isBelow(x, low) ? low : isBelow(high, x) ? high : x),
};

function implementationOf(name: string, types: ScalarType[]) {
  const generic = Object.hasOwn(GENERIC, name) ? GENERIC[name] : undefined;
  if (generic) {
    const type = commonType(...types, ...(name.startsWith('l') ? [SCALARS.i64] : []));
    return { apply: generic, count: generic.length, type };
  }
  const real = realFunctionOf(name);
  const apply = real && (REAL[real] ?? (Math as unknown as typeof REAL)[real]);
  if (!apply) return undefined;
  const single = real !== name || types.every(({ dtype }) => dtype === 'f32');
  return { apply, count: REAL_FUNCTIONS.get(real), type: single ? SCALARS.f32 : SCALARS.f64 };
}

/** A call of a math function. */
export function callLibrary(at: Token, values: readonly Computation[]): Computation {
  const found = implementationOf(
    at.text,
    values.map((value) => scalarTypeOf(value, at)),
  );
  if (!found) throw new NotUnderstood(at, `${at.text} is not a function that host code can call`);
  const { apply, count, type } = found;
  if (values.length !== count) throw new NotUnderstood(at, `${at.text} takes ${count} arguments`);
  const runs = values.map((value) => converted(value, type, at).run);
  const round = conversionTo(type.dtype);
  return { type, run: (frame) => round(apply(...runs.map((run) => run(frame) as number))) };
}
