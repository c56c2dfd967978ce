// What is known of a number: an interval, and which special values it can be.

/** Where `least > greatest` it is no number, except perhaps NaN. */
export interface Range {
  readonly least: number;
  readonly greatest: number;
  /** Whether it has no fraction. It may still be infinite. */
  readonly isInteger: boolean;
  readonly mayBeNaN: boolean;
  readonly mayBeMinusZero: boolean;
}

/** Up to here, doubles hold every integer. */
export const EXACT_LIMIT = 2 ** 53;

export function integers(least: number, greatest: number): Range {
  return { least, greatest, isInteger: true, mayBeNaN: false, mayBeMinusZero: false };
}

export const NOTHING = integers(Infinity, -Infinity);
export const BOOLEANS = integers(0, 1);
export const INT32 = integers(-(2 ** 31), 2 ** 31 - 1);
export const UINT32 = integers(0, 2 ** 32 - 1);
export const ANYTHING: Range = {
  least: -Infinity,
  greatest: Infinity,
  isInteger: false,
  mayBeNaN: true,
  mayBeMinusZero: true,
};

export const isEmpty = ({ least, greatest }: Range): boolean => !(least <= greatest);
export const hasZero = ({ least, greatest }: Range): boolean => least <= 0 && greatest >= 0;
export const mayHaveSign = (range: Range): boolean => range.least < 0 || range.mayBeMinusZero;
export const magnitude = ({ least, greatest }: Range): number => Math.max(-least, greatest, 0);
export const isSingle = ({ least, greatest }: Range): boolean => least === greatest;

/** Whether a 64-bit integer holds it, but for the sign of a zero, and arithmetic on it is exact. */
export function isExactInteger(range: Range): boolean {
  return range.isInteger && !range.mayBeNaN && magnitude(range) <= EXACT_LIMIT;
}

export function isWithin(range: Range, { least, greatest }: Range): boolean {
  return range.least >= least && range.greatest <= greatest;
}

/** Whether an f32 holds each of its values. */
export function fitsF32(range: Range): boolean {
  if (isSingle(range)) return Math.fround(range.least) === range.least;
  return isEmpty(range) || (range.isInteger && magnitude(range) <= 2 ** 24);
}

/** In its one form, so that equal ranges have equal members. */
export function normalized(range: Range): Range {
  const { isInteger, mayBeNaN } = range;
  const least = (isInteger ? Math.ceil(range.least) : range.least) + 0;
  const greatest = (isInteger ? Math.floor(range.greatest) : range.greatest) + 0;
  if (!(least <= greatest)) return { ...NOTHING, mayBeNaN };
  const mayBeMinusZero = range.mayBeMinusZero && least <= 0 && greatest >= 0;
  return { least, greatest, isInteger, mayBeNaN, mayBeMinusZero };
}

export function exactly(value: number): Range {
  const isInteger = Math.floor(value) === value;
  const special = { mayBeNaN: Number.isNaN(value), mayBeMinusZero: Object.is(value, -0) };
  return normalized({ least: value, greatest: value, isInteger, ...special });
}

export function union(a: Range, b: Range): Range {
  return {
    least: Math.min(a.least, b.least),
    greatest: Math.max(a.greatest, b.greatest),
    isInteger: a.isInteger && b.isInteger,
    mayBeNaN: a.mayBeNaN || b.mayBeNaN,
    mayBeMinusZero: a.mayBeMinusZero || b.mayBeMinusZero,
  };
}

export function clamped(range: Range, least: number, greatest: number): Range {
  const bounds = {
    least: Math.max(range.least, least),
    greatest: Math.min(range.greatest, greatest),
  };
  return normalized({ ...range, ...bounds });
}

export function includes(outer: Range, inner: Range): boolean {
  return (
    isWithin(inner, outer) &&
    (inner.isInteger || !outer.isInteger) &&
    (outer.mayBeNaN || !inner.mayBeNaN) &&
    (outer.mayBeMinusZero || !inner.mayBeMinusZero)
  );
}

/** Its values, and what they round to in f32. */
export function withRounding(range: Range): Range {
  if (isEmpty(range)) return range;
  const [least, greatest] = [Math.fround(range.least), Math.fround(range.greatest)];
  const mayBeMinusZero = range.least < 0 && !range.isInteger;
  return union(range, normalized({ ...range, least, greatest, mayBeMinusZero }));
}

/** The bounds that matter to a representation. A bound that grows in a loop jumps to the next. */
const UPPER = [0, INT32.greatest, UINT32.greatest, EXACT_LIMIT, Infinity];
const LOWER = [0, -1, INT32.least, -EXACT_LIMIT, -Infinity];

/** A range that includes both, and can grow only a few times more. */
export function widened(earlier: Range, later: Range): Range {
  const both = union(earlier, later);
  if (isEmpty(earlier)) return both;
  const least = both.least < earlier.least && LOWER.find((each) => each <= both.least);
  const greatest = both.greatest > earlier.greatest && UPPER.find((each) => each >= both.greatest);
  return {
    ...both,
    least: typeof least === 'number' ? least : both.least,
    greatest: typeof greatest === 'number' ? greatest : both.greatest,
  };
}
