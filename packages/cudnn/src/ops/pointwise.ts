import { checkOneOf } from '@warpline/core/library';
import { cudnnOpTensorOp_t } from '@warpline/core/raw';
import { apply, type Node, type OperationName } from '@warpline/fusion';
import { converted } from '../formulas/types.ts';
import {
  checkValue,
  constant,
  FLOAT_DTYPES,
  type FloatDType,
  meaning,
  type Value,
} from '../graph/value.ts';
import { TENSOR_DTYPES, type TensorDType } from '../tensor-descriptor.ts';
import {
  byFormula,
  type Operand,
  type PointwiseMode,
  pointwise,
  toValue,
} from './pointwise-node.ts';

type Unary = <T extends FloatDType>(x: Value<T>) => Value<T>;
type Binary = <T extends FloatDType>(a: Value<T>, b: Operand) => Value<T>;
type Comparison = (a: Value<FloatDType>, b: Operand) => Value<'bool'>;
type Connective = (a: Value<'bool'>, b: Value<'bool'>) => Value<'bool'>;

const routineOperators: Partial<Record<PointwiseMode, number>> = {
  ADD: cudnnOpTensorOp_t.CUDNN_OP_TENSOR_ADD,
  SUB: cudnnOpTensorOp_t.CUDNN_OP_TENSOR_ADD,
  MUL: cudnnOpTensorOp_t.CUDNN_OP_TENSOR_MUL,
};

const scalar =
  (name: OperationName) =>
  (...operands: Node[]): Node =>
    apply(name, ...operands);

function unary(name: OperationName | 'reciprocal', mode: PointwiseMode): Unary {
  const formula = name === 'reciprocal' ? (x: Node) => apply('divide', 1, x) : scalar(name);
  return (x) => {
    checkValue(x, `x of ${name}`, FLOAT_DTYPES);
    return byFormula(pointwise(name, mode, x.dtype, [x]), name, [x], formula);
  };
}

function pair(name: string, a: Value, b: Value | number, dtypes: readonly TensorDType[]): Value[] {
  checkValue(a, `a of ${name}`, dtypes);
  return [a, toValue(b, a, `b of ${name}`, dtypes)];
}

function binary(
  name: OperationName,
  mode: PointwiseMode,
  dtypes: readonly TensorDType[] = FLOAT_DTYPES,
) {
  return <T extends TensorDType>(a: Value<T>, b: Value | number): Value<T> => {
    const operands = pair(name, a, b, dtypes);
    const result = byFormula(
      pointwise(name, mode, a.dtype, operands),
      name,
      operands,
      scalar(name),
    );
    const operator = routineOperators[mode];
    if (operator !== undefined) {
      const call = {
        name: 'binary',
        operator,
        factor: mode === 'SUB' ? -1 : 1,
        alpha: 1,
        beta: 0,
      } as const;
      result.routine = { call, operands, priority: 'first' };
    }
    return result;
  };
}

function compare(name: string, mode: PointwiseMode, operands: readonly Value[]): Value<'bool'> {
  return pointwise(name, 'IDENTITY', 'bool', [pointwise(name, mode, 'bool', operands)]);
}

function comparison(name: OperationName, mode: PointwiseMode): Comparison {
  return (a, b) => {
    const operands = pair(name, a, b, FLOAT_DTYPES);
    return byFormula(compare(name, mode, operands), name, operands, scalar(name));
  };
}

/** `a + b`. As in all that take two operands, they broadcast, and the result has the type of `a`. */
export const add: Binary = binary('add', 'ADD');
/** `a - b`. */
export const subtract: Binary = binary('subtract', 'SUB');
/** `a * b`. */
export const multiply: Binary = binary('multiply', 'MUL');
/** `a / b`. */
export const divide: Binary = binary('divide', 'DIV');
/** `a % b`, with the sign of `a`. */
export const remainder: Binary = binary('remainder', 'MOD');
/** `a ** b`. */
export const pow: Binary = binary('pow', 'POW');
/** The smaller of `a` and `b`. */
export const min: Binary = binary('min', 'MIN');
/** The larger of `a` and `b`. */
export const max: Binary = binary('max', 'MAX');

/** The magnitude. */
export const abs: Unary = unary('abs', 'ABS');
/** `-x`. */
export const negate: Unary = unary('negate', 'NEG');
/** Rounds up. */
export const ceil: Unary = unary('ceil', 'CEIL');
/** Rounds down. */
export const floor: Unary = unary('floor', 'FLOOR');
/** `e ** x`. */
export const exp: Unary = unary('exp', 'EXP');
/** The natural logarithm. */
export const log: Unary = unary('log', 'LOG');
/** The square root. */
export const sqrt: Unary = unary('sqrt', 'SQRT');
/** `1 / sqrt(x)`. */
export const rsqrt: Unary = unary('rsqrt', 'RSQRT');
/** `1 / x`. */
export const reciprocal: Unary = unary('reciprocal', 'RECIPROCAL');
/** The sine. */
export const sin: Unary = unary('sin', 'SIN');
/** The cosine. */
export const cos: Unary = unary('cos', 'COS');
/** The tangent. */
export const tan: Unary = unary('tan', 'TAN');
/** The error function. */
export const erf: Unary = unary('erf', 'ERF');

/** `a === b`. */
export const equal: Comparison = comparison('equal', 'CMP_EQ');
/** `a !== b`. */
export const notEqual: Comparison = comparison('notEqual', 'CMP_NEQ');
/** `a > b`. */
export const greater: Comparison = comparison('greater', 'CMP_GT');
/** `a >= b`. */
export const greaterOrEqual: Comparison = comparison('greaterOrEqual', 'CMP_GE');
/** `a < b`. */
export const less: Comparison = comparison('less', 'CMP_LT');
/** `a <= b`. */
export const lessOrEqual: Comparison = comparison('lessOrEqual', 'CMP_LE');

/** `a && b`. */
export const and: Connective = binary('and', 'MIN', ['bool']);
/** `a || b`. */
export const or: Connective = binary('or', 'MAX', ['bool']);
/** `!x`. */
export function not(x: Value<'bool'>): Value<'bool'> {
  return byFormula(
    compare('not', 'CMP_EQ', pair('not', x, 0, ['bool'])),
    'not',
    [x],
    scalar('not'),
  );
}

/** `condition ? a : b`. */
export function select<T extends FloatDType>(
  condition: Value<'bool'>,
  a: Value<T>,
  b: Operand,
): Value<T> {
  checkValue(condition, 'condition of select', ['bool']);
  const operands = pair('select', a, b, FLOAT_DTYPES);
  const result = pointwise('select', 'BINARY_SELECT', a.dtype, [...operands, condition]);
  return byFormula(result, 'select', [condition, ...operands], scalar('select'));
}

/**
 * Converts to another type, rounding to nearest, ties to even. An integer type saturates, and takes
 * NaN as 0. To choose only how an output is stored, use `store`.
 */
export function cast<T extends TensorDType>(x: Value, dtype: T): Value<T> {
  checkValue(x, 'x of cast');
  checkOneOf(dtype, 'dtype', TENSOR_DTYPES);
  const result =
    dtype === 'bool'
      ? (compare('cast', 'CMP_NEQ', [x, constant('f32', 0, 'Zero')]) as Value<T>)
      : pointwise('cast', 'IDENTITY', dtype, [x]);
  result.isRounded = dtype !== 'bool';
  return meaning(result, {
    name: 'cast',
    operands: [x],
    generate: (node) => converted(node, dtype),
    isPointwise: true,
    rounds: dtype === x.dtype ? 'operands' : undefined,
  });
}
