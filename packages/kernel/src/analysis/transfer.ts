// The range of each operator's result, in JavaScript's double arithmetic. Rounding is monotonic, so
// bounds that are computed in doubles hold for the rounded results.
import { OPERATORS, type OperatorName } from '../ir/operators.ts';
import { MOST_ELEMENTS } from '../ir/program.ts';
import {
  ANYTHING,
  BOOLEANS,
  clamped,
  hasZero,
  INT32,
  integers,
  isEmpty,
  isSingle,
  isWithin,
  magnitude,
  mayHaveSign,
  NOTHING,
  normalized,
  type Range,
  UINT32,
  union,
} from './range.ts';

type Transfer = (a: Range, b: Range, c: Range) => Range;
type Bounds = Pick<Range, 'least' | 'greatest'>;

const isInfinite = (range: Range): boolean => magnitude(range) === Infinity;

/** The bounds of a function that is monotonic in each operand. `nan` stands for a corner that is NaN. */
function corners(a: Range, b: Range, f: (a: number, b: number) => number, nan = [0]): Bounds {
  if (isEmpty(a) || isEmpty(b)) return NOTHING;
  const values = [a.least, a.greatest]
    .flatMap((x) => [f(x, b.least), f(x, b.greatest)])
    .flatMap((each) => (Number.isNaN(each) ? nan : each));
  return { least: Math.min(...values), greatest: Math.max(...values) };
}

/** The flags of a result that is an integer where both operands are, and NaN where either is. */
function fromBoth(a: Range, b: Range, { least, greatest }: Bounds, flags: Partial<Range>): Range {
  return {
    least,
    greatest,
    isInteger: flags.isInteger ?? (a.isInteger && b.isInteger),
    mayBeNaN: a.mayBeNaN || b.mayBeNaN || Boolean(flags.mayBeNaN),
    mayBeMinusZero: Boolean(flags.mayBeMinusZero),
  };
}

function negate(a: Range): Range {
  return { ...a, least: -a.greatest, greatest: -a.least, mayBeMinusZero: true };
}

export function add(a: Range, b: Range): Range {
  const cancels = (x: Range, y: Range) => x.least === -Infinity && y.greatest === Infinity;
  const bounds = corners(a, b, (x, y) => x + y, [-Infinity, Infinity]);
  return fromBoth(a, b, bounds, {
    mayBeNaN: cancels(a, b) || cancels(b, a),
    mayBeMinusZero: a.mayBeMinusZero && b.mayBeMinusZero,
  });
}

function multiply(a: Range, b: Range): Range {
  const givesMinusZero = (zero: Range, other: Range): boolean =>
    (hasZero(zero) && mayHaveSign(other)) || zero.mayBeMinusZero;
  const mayUnderflow = !(a.isInteger && b.isInteger) && (a.least < 0 || b.least < 0);
  return fromBoth(
    a,
    b,
    corners(a, b, (x, y) => x * y),
    {
      mayBeNaN: (hasZero(a) && isInfinite(b)) || (hasZero(b) && isInfinite(a)),
      mayBeMinusZero: givesMinusZero(a, b) || givesMinusZero(b, a) || mayUnderflow,
    },
  );
}

function divide(a: Range, b: Range): Range {
  if (hasZero(b) || isInfinite(a)) return ANYTHING;
  const mayBeMinusZero = mayHaveSign(a) || b.least < 0;
  return fromBoth(
    a,
    b,
    corners(a, b, (x, y) => x / y),
    { isInteger: false, mayBeMinusZero },
  );
}

function remainder(a: Range, b: Range): Range {
  const most = magnitude(b) - (a.isInteger && b.isInteger ? 1 : 0);
  const least = Math.max(Math.min(a.least, 0), -most);
  const greatest = Math.min(Math.max(a.greatest, 0), most);
  return fromBoth(a, b, isEmpty(a) ? NOTHING : { least, greatest }, {
    mayBeNaN: hasZero(b) || isInfinite(a),
    mayBeMinusZero: mayHaveSign(a),
  });
}

/** What an operand of a bitwise operator becomes: its whole part if that lies in `limits`, or else any of them. */
function truncated(a: Range, limits = INT32): Range {
  const whole = integers(Math.trunc(a.least), Math.trunc(a.greatest));
  if (!isWithin(whole, limits)) return limits;
  return a.mayBeNaN ? union(whole, integers(0, 0)) : whole;
}

const shiftCount = (b: Range): Range => truncated(b, integers(0, 31));

function bitwiseOr(a: Range, b: Range): Range {
  const [x, y] = [truncated(a), truncated(b)];
  if (isSingle(y) && y.least === 0) return x;
  if (x.least < 0 || y.least < 0) return INT32;
  return integers(0, 2 ** (32 - Math.clz32(Math.max(x.greatest, y.greatest, 0))) - 1);
}

function bitwiseAnd(a: Range, b: Range): Range {
  const masks = [truncated(a), truncated(b)].filter(({ least }) => least >= 0);
  return masks[0] ? integers(0, Math.min(...masks.map(({ greatest }) => greatest))) : INT32;
}

function shifted(a: Range, count: Range, sign: 1 | -1): Range {
  const { least, greatest } = corners(a, shiftCount(count), (x, k) =>
    Math.floor(x * 2 ** (sign * k)),
  );
  return integers(least, greatest);
}

function extreme(pick: (a: number, b: number) => number): Transfer {
  return (a, b) =>
    fromBoth(a, b, corners(a, b, pick), { mayBeMinusZero: a.mayBeMinusZero || b.mayBeMinusZero });
}

/** For a rounding, which never decreases. Only `floor` keeps every negative number from becoming -0. */
function rounding(name: OperatorName, isWhole: boolean): Transfer {
  const f = OPERATORS[name].evaluate as (a: number) => number;
  return (a) => ({
    ...a,
    ...(!isEmpty(a) && { least: f(a.least), greatest: f(a.greatest) }),
    isInteger: isWhole || a.isInteger,
    mayBeMinusZero: a.mayBeMinusZero || (a.least < 0 && !a.isInteger && name !== 'floor'),
  });
}

const TRANSFERS: Partial<Record<OperatorName, Transfer>> = {
  '+': add,
  '-': (a, b) => add(a, normalized(negate(b))),
  '*': multiply,
  '/': divide,
  '%': remainder,
  negate,
  plus: (a) => a,
  abs: (a) => ({
    ...a,
    least: Math.max(a.least, -a.greatest, 0),
    greatest: magnitude(a),
    mayBeMinusZero: false,
  }),
  sqrt: (a) => ({
    ...rounding('sqrt', false)(clamped(a, 0, Infinity), a, a),
    isInteger: false,
    mayBeNaN: a.mayBeNaN || a.least < 0,
  }),
  min: extreme(Math.min),
  max: extreme(Math.max),
  '&&': (a, b) => union(clamped(a, 0, 0), b),
  '||': (a, b) => union({ ...a, mayBeNaN: false, mayBeMinusZero: false }, b),
  select: (_, a, b) => union(a, b),
  '&': bitwiseAnd,
  '|': bitwiseOr,
  '^': bitwiseOr,
  '<<': (a, b) => truncated(shifted(truncated(a), b, 1)),
  '>>': (a, b) => shifted(truncated(a), b, -1),
  '>>>': (a, b) => shifted(truncated(a, UINT32), b, -1),
  ceil: rounding('ceil', true),
  floor: rounding('floor', true),
  round: rounding('round', true),
  trunc: rounding('trunc', true),
  sign: rounding('sign', true),
  fround: rounding('fround', false),
  f16round: rounding('f16round', false),
  imul: () => INT32,
  clz32: () => integers(0, 32),
  advance: (offset, index, stride) => {
    const { least, greatest } = add(offset, multiply(index, stride));
    return clamped(integers(least, greatest), 0, MOST_ELEMENTS);
  },
  toNumber: () => integers(-(2 ** 63), 2 ** 64),
};

export function transfer(name: OperatorName, operands: readonly Range[]): Range {
  if (OPERATORS[name].category === 'test') return BOOLEANS;
  return normalized(TRANSFERS[name]?.(...(operands as Parameters<Transfer>)) ?? ANYTHING);
}
