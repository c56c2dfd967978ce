import { NotUnderstood } from '../parse/not-understood.ts';
import type { Token } from '../syntax.ts';
import {
  isFloating,
  SCALARS,
  type ScalarKind,
  type ScalarType,
  sizeOf,
  type Type,
} from '../types.ts';
import {
  bytesOf,
  type Computation,
  conversionTo,
  type Frame,
  isWide,
  NULL_POINTER,
  type Pointer,
} from './values.ts';

const RANKS: readonly ScalarKind[] = ['i32', 'u32', 'i64', 'u64', 'f32', 'f64'];

/** C's usual arithmetic conversions; for one type, its integer promotion. */
export function commonType(...types: ScalarType[]): ScalarType {
  return SCALARS[
    RANKS[Math.max(0, ...types.map(({ dtype }) => RANKS.indexOf(dtype)))] as ScalarKind
  ];
}

export function scalarTypeOf({ type }: Computation, at: Token): ScalarType {
  if (type.kind === 'scalar') return type;
  throw new NotUnderstood(at, `'${at.text}' needs a number here`);
}

/** Whether a value counts as true. */
export function truthOf(value: Computation, at: Token): (frame: Frame) => boolean {
  const { type, run } = value;
  if (type.kind === 'pointer') return (frame) => (run(frame) as Pointer).memory !== null;
  const zero = isWide(scalarTypeOf(value, at).dtype) ? 0n : 0;
  return (frame) => run(frame) !== zero;
}

/** A value as another type, as by assignment. A struct is copied. */
export function converted(value: Computation, type: Type, at: Token): Computation {
  const { type: from, run } = value;
  if (type.kind === 'scalar' && from.kind === 'scalar') {
    if (type.dtype === from.dtype) return { type, run };
    const convert = conversionTo(type.dtype);
    return { type, run: (frame) => convert(run(frame) as number | bigint) };
  }
  if (type.kind === 'scalar' && type.dtype === 'bool') {
    const holds = truthOf(value, at);
    return { type, run: (frame) => Number(holds(frame)) };
  }
  if (type.kind === 'void' || (type.kind === 'pointer' && from.kind === 'pointer'))
    return { type, run };
  if (type.kind === 'pointer' && from.kind === 'scalar') {
    return {
      type,
      run(frame) {
        if (Number(run(frame)) === 0) return NULL_POINTER;
        throw new NotUnderstood(at, 'a number cannot become a pointer');
      },
    };
  }
  if (type === from && (type.kind === 'record' || type.kind === 'array')) {
    return { type, run: (frame) => new DataView(bytesOf(run(frame) as DataView).slice().buffer) };
  }
  throw new NotUnderstood(at, 'this conversion is beyond host code');
}

// Each works on two numbers and on two bigints alike.
type Operation = (left: number, right: number) => number | boolean;

export const COMPARISONS: Readonly<Record<string, Operation>> = {
  '<': (left, right) => left < right,
  '<=': (left, right) => left <= right,
  '>': (left, right) => left > right,
  '>=': (left, right) => left >= right,
  '==': (left, right) => left === right,
  '!=': (left, right) => left !== right,
};

const OPERATIONS: Readonly<Record<string, Operation>> = {
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right,
  '/': (left, right) => left / right,
  '%': (left, right) => left % right,
  '&': (left, right) => left & right,
  '|': (left, right) => left | right,
  '^': (left, right) => left ^ right,
  '<<': (left, right) => left << right,
  '>>': (left, right) => left >> right,
};

function operationOn({ dtype }: ScalarType, operator: string, at: Token): Operation {
  const operation = OPERATIONS[operator] as Operation;
  if (isFloating(dtype)) {
    if (/^[-+*/]$/.test(operator)) return operation;
    throw new NotUnderstood(at, `'${operator}' needs integers`);
  }
  if (operator === '*' && !isWide(dtype)) return Math.imul;
  const checked = (
    isValid: (right: number) => boolean,
    problem: string,
    apply = operation,
  ): Operation => {
    return (left, right) => {
      if (isValid(Number(right))) return apply(left, right);
      throw new NotUnderstood(at, problem);
    };
  };
  if (operator === '/' || operator === '%')
    return checked((right) => right !== 0, 'division by zero');
  if (operator !== '<<' && operator !== '>>') return operation;
  const bits = isWide(dtype) ? 64 : 32;
  const logical: Operation | undefined =
    dtype === 'u32' && operator === '>>' ? (left, right) => left >>> right : undefined;
  return checked(
    (right) => right >= 0 && right < bits,
    `a shift must be by 0 to ${bits - 1} bits`,
    logical,
  );
}

function pointerOperation(
  operator: string,
  left: Computation,
  right: Computation,
  at: Token,
): Computation {
  if (left.type.kind !== 'pointer') {
    if (!/^(?:\+|[=!]=)$/.test(operator))
      throw new NotUnderstood(at, `'${operator}' needs numbers`);
    return pointerOperation(operator, right, left, at);
  }
  const { type, run } = left;
  if (operator === '==' || operator === '!=') {
    const other = converted(right, type, at).run;
    const equal = (one: Pointer, two: Pointer) =>
      one.memory === two.memory && one.byteOffset === two.byteOffset;
    return {
      type: SCALARS.bool,
      run: (frame) =>
        Number(equal(run(frame) as Pointer, other(frame) as Pointer) === (operator === '==')),
    };
  }
  const size = sizeOf(type.target);
  if (
    (operator !== '+' && operator !== '-') ||
    size === undefined ||
    isFloating(scalarTypeOf(right, at).dtype)
  ) {
    throw new NotUnderstood(at, 'this pointer arithmetic is beyond host code');
  }
  const stride = operator === '+' ? size : -size;
  return {
    type,
    run(frame) {
      const { memory, byteOffset } = run(frame) as Pointer;
      return { memory, byteOffset: byteOffset + stride * Number(right.run(frame)) };
    },
  };
}

/** An arithmetic, bitwise or comparing operator, with C's conversions and wrap-around. */
export function operate(
  operator: string,
  left: Computation,
  right: Computation,
  at: Token,
): Computation {
  if (left.type.kind === 'pointer' || right.type.kind === 'pointer') {
    return pointerOperation(operator, left, right, at);
  }
  const leftType = scalarTypeOf(left, at);
  const rightType = scalarTypeOf(right, at);
  const isShift = operator === '<<' || operator === '>>';
  const type = isShift ? commonType(leftType) : commonType(leftType, rightType);
  const one = converted(left, type, at).run as (frame: Frame) => number;
  const two = converted(right, type, at).run as (frame: Frame) => number;
  const compare = COMPARISONS[operator];
  if (compare)
    return { type: SCALARS.bool, run: (frame) => (compare(one(frame), two(frame)) ? 1 : 0) };
  const operation = operationOn(type, operator, at);
  const wrap = conversionTo(type.dtype);
  return { type, run: (frame) => wrap(operation(one(frame), two(frame)) as number) };
}

export function constant(type: ScalarType, value: number | bigint): Computation {
  const exact = conversionTo(type.dtype)(value);
  return { type, run: () => exact };
}
