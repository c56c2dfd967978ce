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

const bitwise = (operator: string): ScalarOperation => ({
  arity: 2,
  spellings: { bool: infix(operator), ...integers(infix(operator)) },
});

/** C leaves a shift by a negative count, or by the type's width or more, undefined. */
const isShiftInRange = (type: RegisterType, count: string): string =>
  `(unsigned long long)${count} < ${8 * bytesPerElement(type)}`;

/** Whether a quotient that is rounded towards zero lies above the exact one. */
const isRoundedUp = (a: string, b: string): string => `${a} % ${b} != 0 && (${a} ^ ${b}) < 0`;

const quotient: Spelling = (_, a, b) => `${b} == 0 ? 0 : ${a} / ${b}`;
const rest: Spelling = (_, a, b) => `${b} == 0 ? 0 : ${a} % ${b}`;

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
      unsigned: quotient,
    },
  },
  remainder: {
    arity: 2,
    spellings: {
      float: math('callFmod'),
      signed: (_, a, b) => `${b} == 0 || ${b} == -1 ? 0 : ${a} % ${b}`,
      unsigned: rest,
    },
  },
  /** The quotient rounded down, as Python's `//`. */
  floorDivide: {
    arity: 2,
    spellings: {
      float: math('flooredQuotient'),
      signed: (type, a, b) =>
        `${b} == 0 ? 0 : ${b} == -1 ? ${negated(type, a)} : ${a} / ${b} - (${isRoundedUp(a, b)})`,
      unsigned: quotient,
    },
  },
  /** What `floorDivide` leaves, which has the sign of the divisor. */
  modulo: {
    arity: 2,
    spellings: {
      float: math('flooredRemainder'),
      signed: (_, a, b) =>
        `${b} == 0 || ${b} == -1 ? 0 : ${a} % ${b} + (${isRoundedUp(a, b)} ? ${b} : 0)`,
      unsigned: rest,
    },
  },
  pow: real('callPow', 2),
  /** A negative exponent wraps to an unsigned one of 32 or 64 bits. */
  integerPow: {
    arity: 2,
    spellings: integers(
      (type, a, b) => `(${cType(type)})power${bytesPerElement(type) === 8 ? 64 : 32}(${a}, ${b})`,
    ),
  },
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
  /** Either zero gives +0, and NaN gives NaN. */
  sign: {
    arity: 1,
    spellings: {
      float: (type, a) => `${a} > 0 ? 1 : ${a} < 0 ? -1 : ${math('fabs')(type, a)}`,
      signed: (_, a) => `(${a} > 0) - (${a} < 0)`,
      unsigned: (_, a) => `${a} > 0`,
    },
  },
  signbit: {
    arity: 1,
    spellings: { float: (type, a) => `${math('copysign')(type, `(${cType(type)})1`, a)} < 0` },
    isPredicate: true,
  },
  copysign: real('copysign', 2),
  /** The neighbour in f32 or f64. A minifloat rounds back to itself. */
  nextafter: real('nextafter', 2),
  trunc: rounding('trunc'),
  ceil: rounding('ceil'),
  floor: rounding('floor'),
  /** To the nearest integer, ties to even. */
  round: rounding('rint'),
  exp: real('exp'),
  exp2: real('exp2'),
  expm1: real('expm1'),
  log: real('log'),
  log1p: real('log1p'),
  log2: real('log2'),
  log10: real('log10'),
  sqrt: real('sqrt'),
  cbrt: real('callCbrt'),
  hypot: real('callHypot', 2),
  rsqrt: real('inverseSqrt'),
  sin: real('callSin'),
  cos: real('callCos'),
  tan: real('callTan'),
  asin: real('callAsin'),
  acos: real('callAcos'),
  atan: real('callAtan'),
  atan2: real('callAtan2', 2),
  sinh: real('callSinh'),
  cosh: real('callCosh'),
  tanh: real('tanh'),
  asinh: real('callAsinh'),
  acosh: real('callAcosh'),
  atanh: real('callAtanh'),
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
  bitwiseAnd: bitwise('&'),
  bitwiseOr: bitwise('|'),
  bitwiseXor: bitwise('^'),
  bitwiseNot: { arity: 1, spellings: { bool: (_, a) => `!${a}`, ...integers((_, a) => `~${a}`) } },
  /** A count that is negative, or the width or more, shifts every bit out. So it does to the right. */
  shiftLeft: {
    arity: 2,
    spellings: integers(
      (type, a, b) => `${isShiftInRange(type, b)} ? ${wrapping('<<')(type, a, b)} : 0`,
    ),
  },
  shiftRight: {
    arity: 2,
    spellings: {
      signed: (type, a, b) => `${isShiftInRange(type, b)} ? ${a} >> ${b} : ${a} < 0 ? -1 : 0`,
      unsigned: (type, a, b) => `${isShiftInRange(type, b)} ? ${a} >> ${b} : 0`,
    },
  },
  /** The upper half of the exact product. */
  multiplyHigh: {
    arity: 2,
    spellings: {
      unsigned: (type, a, b) =>
        type === 'u64'
          ? `highProduct(${a}, ${b})`
          : `(unsigned long long)${a} * ${b} >> ${8 * bytesPerElement(type)}`,
    },
  },
  /**
   * The first two words of a block of Philox4x32-10, from its key and the first and second half of its
   * counter. All are u64, with the earlier word in the low bits.
   */
  philoxLow: { arity: 3, spellings: { unsigned: (_, ...words) => `philox(${words}, false)` } },
  /** The other two words. A kernel that takes both halves computes the block once. */
  philoxHigh: { arity: 3, spellings: { unsigned: (_, ...words) => `philox(${words}, true)` } },
  /** These two have no constant as an operand, so a compiler sees which lanes share a result. */
  halve: { arity: 1, spellings: { unsigned: (_, a) => `${a} >> 1` } },
  isOdd: { arity: 1, spellings: { unsigned: (_, a) => `(${a} & 1) != 0` }, isPredicate: true },
  /**
   * `√(-2 log u) × cos(2π × turns)` for a normal number `u` up to 1, and turns from -1/2 to 1/2. In f32
   * it is only as accurate as random numbers need.
   */
  boxMuller: real('boxMuller', 2),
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
