// The primitive nodes. Each function checks its operands, and infers the result's type and shape.
import { ArgumentError, type DType } from '@warpline/core';
import {
  broadcastShapes,
  product,
  type Shape,
  sameShape,
  scalarBytes,
  showShape,
} from '@warpline/core/internal';
import { type OperationName, type ReductionName, resultType } from '../scalars/operations.ts';
import { isMinifloat, registerType } from '../scalars/types.ts';
import type { AxisMap, Node, Placement, Stored } from './nodes.ts';

export function input(stored: Stored): Node {
  return { kind: 'input', dtype: stored.dtype, shape: stored.shape, operands: [], stored };
}

/** One value, which reaches the kernel as an argument. */
export function constant(dtype: DType, value: number | bigint): Node {
  const held = registerType(dtype);
  const rounded = held === 'f32' ? Math.fround(Number(value)) : value;
  scalarBytes(held, rounded, 'A constant');
  return cast({ kind: 'constant', dtype: held, shape: [], operands: [], value: rounded }, dtype);
}

/** `offset + Σ steps[k] × index[k]` at each index. */
export function iota(dtype: 'i32' | 'i64', shape: Shape, steps: Shape, offset = 0): Node {
  return { kind: 'iota', dtype, shape, operands: [], steps, offset };
}

/** See `spellCast` for how values change. */
export function cast(x: Node, dtype: DType): Node {
  if (x.dtype === dtype) return x;
  return { kind: 'pointwise', operation: 'cast', dtype, shape: x.shape, operands: [x] };
}

/** A scalar operation on each element. A number becomes a constant of the last node's type. */
export function apply(operation: OperationName, ...given: readonly (Node | number)[]): Node {
  const { dtype: beside } = given.findLast((each) => typeof each !== 'number') as Node;
  const operands = given.map((each) => (typeof each === 'number' ? constant(beside, each) : each));
  const dtype = resultType(
    operation,
    operands.map((operand) => operand.dtype),
  );
  const shape = broadcastShapes(
    `The shapes of ${operation}`,
    operands.map((operand) => operand.shape),
  );
  const widened = operands.map((operand) => cast(operand, registerType(operand.dtype)));
  const exact = registerType(dtype);
  return cast({ kind: 'pointwise', operation, dtype: exact, shape, operands: widened }, dtype);
}

/**
 * The elements of `x` at indices that `maps`, one for each of its axes, compute from the view's.
 * Where one falls outside `x`, the element is `fill`.
 */
export function view(
  x: Node,
  shape: Shape,
  maps: readonly AxisMap[],
  fill: number | bigint = 0,
): Node {
  if (maps.length !== x.shape.length || maps.some(({ steps }) => steps.length !== shape.length)) {
    const expected = `${x.shape.length}, each with ${shape.length} steps`;
    throw new ArgumentError('The maps of a view', expected, JSON.stringify(maps));
  }
  return { kind: 'view', dtype: x.dtype, shape, operands: [x], maps, fill };
}

/** The same elements in the same row-major sequence. */
export function reshape(x: Node, shape: Shape): Node {
  if (product(shape) !== product(x.shape)) {
    throw new ArgumentError('shape', `of ${product(x.shape)} elements`, showShape(shape));
  }
  return sameShape(shape, x.shape) ? x : { kind: 'reshape', dtype: x.dtype, shape, operands: [x] };
}

/** `x` written to memory once, where its readers would otherwise each compute or fetch it anew. */
export function copy(x: Node): Node {
  return { kind: 'copy', dtype: x.dtype, shape: x.shape, operands: [x] };
}

/** Combines along `axes`, which stay with size 1. Minifloats are combined, and come out, as f32. */
export function reduce(reduction: ReductionName, x: Node, axes: Shape): Node {
  const operand = isMinifloat(x.dtype) ? cast(x, 'f32') : x;
  const dtype = resultType(reduction, [operand.dtype, operand.dtype]);
  const long = axes.filter((axis) => x.shape[axis] !== 1);
  if (long.length === 0) return operand;
  const shape = x.shape.map((size, axis) => (long.includes(axis) ? 1 : size));
  return { kind: 'reduce', reduction, dtype, shape, operands: [operand], axes: long };
}

/**
 * Work that the caller has a library do. Each operand is copied into its placement unless it lies
 * so already. The result's strides must leave no gaps.
 */
export function call(
  operands: readonly (readonly [Node, Placement])[],
  { dtype, shape, strides, alignment }: Omit<Stored, 'buffer' | 'offset'>,
): Node {
  return {
    kind: 'call',
    dtype,
    shape,
    operands: operands.map(([node]) => node),
    placements: operands.map(([, placement]) => placement),
    result: { strides, alignment },
  };
}
