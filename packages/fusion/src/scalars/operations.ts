// The one table of scalar operations: which types each takes and gives, and its spelling in C.
import { ArgumentError, bytesPerElement, type DType } from '@warpline/core';
import { cType, kindOf, type RegisterType, rangeOf, type TypeKind } from './types.ts';

/** Gives a C expression. Each operand is a name or an element of an array, so it may be repeated. */
type Spelling = (type: RegisterType, ...operands: string[]) => string;

interface ScalarOperation {
  readonly arity: number;
  /** By the kind of the operands, which all have one type. It takes no kind that is missing here. */
  readonly spellings: Readonly<Partial<Record<TypeKind, Spelling>>>;
  /** Whether the result is a `bool`. Otherwise it has the operands' type. */
  readonly isPredicate?: boolean;
  /** Whether the first operand is a `bool`, whatever the type of the others. */
  readonly hasCondition?: boolean;
}

const call =
  (name: string): Spelling =>
  (_, ...operands) =>
    `${name}(${operands.join(', ')})`;

/** A function of math.h or of helpers.ts, whose name for f32 ends in `f`. */
const math =
  (name: string): Spelling =>
  (type, ...operands) =>
    call(type === 'f32' ? `${name}f` : name)(type, ...operands);

const infix =
  (operator: string): Spelling =>
  (_, a, b) =>
    `${a} ${operator} ${b}`;

/** Signed overflow is undefined in C, so integers are computed unsigned. */
const wrapping =
  (operator: string): Spelling =>
  (type, a, b) => {
    const unsigned = cType(bytesPerElement(type) === 8 ? 'u64' : 'u32');
    return `(${cType(type)})((${unsigned})${a} ${operator} (${unsigned})${b})`;
  };

const negated: Spelling = (type, a) => wrapping('-')(type, '0', a);
const unchanged: Spelling = (_, a) => a;
const integers = (spelling: Spelling) => ({ signed: spelling, unsigned: spelling });
const all = (spelling: Spelling) => ({ float: spelling, bool: spelling, ...integers(spelling) });

const arithmetic = (operator: string): ScalarOperation => ({
  arity: 2,
  spellings: { float: infix(operator), ...integers(wrapping(operator)) },
});

const comparison = (operator: string): ScalarOperation => ({
  arity: 2,
  spellings: all(infix(operator)),
  isPredicate: true,
});

const extreme = (operator: string, helper: string): ScalarOperation => ({
  arity: 2,
  spellings: { ...all((_, a, b) => `${a} ${operator} ${b} ? ${a} : ${b}`), float: math(helper) },
});

const real = (name: string, arity = 1): ScalarOperation => ({
  arity,
  spellings: { float: math(name) },
});

const rounding = (name: string): ScalarOperation => ({
  arity: 1,
  spellings: { float: math(name), ...integers(unchanged) },
});

/**
 * Floats follow IEEE 754, and `min` and `max` propagate NaN. Integers wrap, divide towards zero,
 * and give 0 for a division by zero. A remainder has the sign of the dividend.
 */
export const OPERATIONS = {
  add: arithmetic('+'),
  subtract: arithmetic('-'),
  multiply: arithmetic('*'),
  divide: {
    arity: 2,
    spellings: {
      float: infix('/'),
      signed: (type, a, b) => `${b} == 0 ? 0 : ${b} == -1 ? ${negated(type, a)} : ${a} / ${b}`,
      unsigned: (_, a, b) => `${b} == 0 ? 0 : ${a} / ${b}`,
    },
  },
  remainder: {
    arity: 2,
    spellings: {
      float: math('callFmod'),
      signed: (_, a, b) => `${b} == 0 || ${b} == -1 ? 0 : ${a} % ${b}`,
      unsigned: (_, a, b) => `${b} == 0 ? 0 : ${a} % ${b}`,
    },
  },
  pow: real('callPow', 2),
  min: extreme('<', 'minOrNaN'),
  max: extreme('>', 'maxOrNaN'),
  negate: { arity: 1, spellings: { float: (_, a) => `-${a}`, ...integers(negated) } },
  abs: {
    arity: 1,
    spellings: {
      float: math('fabs'),
      signed: (type, a) => `${a} < 0 ? ${negated(type, a)} : ${a}`,
      unsigned: unchanged,
    },
  },
  ceil: rounding('ceil'),
  floor: rounding('floor'),
  /** To the nearest integer, ties to even. */
  round: rounding('rint'),
  exp: real('exp'),
  expm1: real('expm1'),
  log: real('log'),
  log1p: real('log1p'),
  sqrt: real('sqrt'),
  rsqrt: real('inverseSqrt'),
  sin: real('callSin'),
  cos: real('callCos'),
  tan: real('callTan'),
  tanh: real('tanh'),
  erf: real('errorFunction'),
  erfc: real('erfc'),
  equal: comparison('=='),
  notEqual: comparison('!='),
  greater: comparison('>'),
  greaterOrEqual: comparison('>='),
  less: comparison('<'),
  lessOrEqual: comparison('<='),
  and: { arity: 2, spellings: { bool: infix('&&') } },
  or: { arity: 2, spellings: { bool: infix('||') } },
  not: { arity: 1, spellings: { bool: (_, a) => `!${a}` } },
  select: {
    arity: 3,
    spellings: all((_, condition, a, b) => `${condition} ? ${a} : ${b}`),
    hasCondition: true,
  },
} satisfies Record<string, ScalarOperation>;

export type OperationName = keyof typeof OPERATIONS;

/** The type of an operation's result. It throws for operands that the operation does not take. */
export function resultType(name: OperationName, operands: readonly DType[]): DType {
  const { arity, spellings, isPredicate, hasCondition }: ScalarOperation = OPERATIONS[name];
  const type = operands.at(-1) as DType;
  const fits = (each: DType, at: number): boolean =>
    each === (hasCondition && at === 0 ? 'bool' : type);
  if (operands.length === arity && operands.every(fits) && spellings[kindOf(type)]) {
    return isPredicate ? 'bool' : type;
  }
  const kinds = Object.keys(spellings).join(' or ');
  const expected = `${hasCondition ? `a bool and ${arity - 1}` : arity} of one ${kinds} type`;
  throw new ArgumentError(`The operands of ${name}`, expected, operands.join(' and ') || 'none');
}

/** The C expression of an operation on operands that `resultType` accepts. */
export function spellOperation(
  name: OperationName,
  type: RegisterType,
  operands: readonly string[],
): string {
  const { spellings }: ScalarOperation = OPERATIONS[name];
  return (spellings[kindOf(type)] as Spelling)(type, ...operands);
}

/** The operations that can reduce. */
export type ReductionName = 'add' | 'multiply' | 'min' | 'max';

/** For each, the value that leaves any other unchanged. */
export const IDENTITIES: Readonly<Record<ReductionName, (dtype: DType) => number | bigint>> = {
  add: () => 0,
  multiply: () => 1,
  min: (dtype) => rangeOf(dtype)[1],
  max: (dtype) => rangeOf(dtype)[0],
};
