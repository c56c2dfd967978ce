// The operations without effects, each with its meaning in JavaScript.
import { minifloats } from '@warpline/core/internal';

const { encode, decode } = minifloats.f16;

/** Functions of `Math` that take one number, and whose results are rounded. */
export const REAL_FUNCTIONS = [
  ...(['acos', 'acosh', 'asin', 'asinh', 'atan', 'atanh', 'cbrt', 'cos', 'cosh', 'exp'] as const),
  ...(['expm1', 'log', 'log10', 'log1p', 'log2', 'sin', 'sinh', 'sqrt', 'tan', 'tanh'] as const),
];
export const ROUNDINGS = ['ceil', 'floor', 'round', 'trunc'] as const;

/**
 * What an operator does to the precision of its operands:
 * - `arithmetic` rounds its result, in the type of its operands;
 * - `selection` gives one of its operands, perhaps with another sign;
 * - `exact` gives a number that no declared float type bears on;
 * - `test` gives a boolean.
 */
export type Category = 'arithmetic' | 'selection' | 'exact' | 'test';

interface Operator {
  readonly category: Category;
  /** Typed for numbers, it also does what JavaScript does with booleans, bigints and `undefined`. */
  readonly evaluate: (...operands: number[]) => unknown;
}

const of =
  (category: Category) =>
  (evaluate: Operator['evaluate']): Operator => ({ category, evaluate });
const [arithmetic, selection, exact, test] = [
  of('arithmetic'),
  of('selection'),
  of('exact'),
  of('test'),
];

function ofMath<const Name extends Exclude<keyof Math, symbol>>(
  category: Category,
  names: readonly Name[],
): Record<Name, Operator> {
  const entries = names.map((name) => [name, { category, evaluate: Math[name] }]);
  return Object.fromEntries(entries);
}

/** One whose name is a binary operator of JavaScript is that operator. */
export const OPERATORS = {
  '+': arithmetic((a, b) => a + b),
  '-': arithmetic((a, b) => a - b),
  '*': arithmetic((a, b) => a * b),
  '/': arithmetic((a, b) => a / b),
  '%': arithmetic((a, b) => a % b),
  '**': arithmetic((a, b) => a ** b),
  ...ofMath('arithmetic', [...REAL_FUNCTIONS, 'atan2', 'hypot']),
  negate: selection((a) => -a),
  plus: selection((a) => +a),
  ...ofMath('selection', ['abs', 'min', 'max']),
  '&&': selection((a, b) => a && b),
  '||': selection((a, b) => a || b),
  select: selection((condition, a, b) => (condition ? a : b)),
  '&': exact((a, b) => a & b),
  '|': exact((a, b) => a | b),
  '^': exact((a, b) => a ^ b),
  '<<': exact((a, b) => a << b),
  '>>': exact((a, b) => a >> b),
  '>>>': exact((a, b) => a >>> b),
  ...ofMath('exact', [...ROUNDINGS, 'sign', 'fround', 'imul', 'clz32']),
  f16round: exact((a) => decode(encode(Number(a)))),
  /** The offset of an element. Its index has been checked, so the result lies in its array. */
  advance: exact((offset, index, stride) => offset + index * stride),
  toNumber: exact(Number),
  toBigInt: exact(BigInt),
  asIntN: exact((bits, a) => BigInt.asIntN(bits, BigInt(a))),
  asUintN: exact((bits, a) => BigInt.asUintN(bits, BigInt(a))),
  '<': test((a, b) => a < b),
  '<=': test((a, b) => a <= b),
  // biome-ignore lint/suspicious/noDoubleEquals: it is the operator
  '==': test((a, b) => a == b),
  '===': test((a, b) => a === b),
  not: test((a) => !a),
  truthy: test(Boolean),
  isInteger: test(Number.isInteger),
  isFinite: test(Number.isFinite),
  isNaN: test(Number.isNaN),
};

export type OperatorName = keyof typeof OPERATORS;

export function isOperator(name: string): name is OperatorName {
  return Object.hasOwn(OPERATORS, name);
}
