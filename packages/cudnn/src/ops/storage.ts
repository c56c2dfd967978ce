import { ArgumentError } from '@warpline/core';
import { checkOptions } from '@warpline/core/internal';
import { checkRowMajor, checkValue, redescribe, Value } from '../graph/value.ts';
import { checkAxis, checkSizes, product, rowMajorOrder, type Shape, show } from '../shape.ts';
import {
  describeTensor,
  type LayoutOptions,
  TensorDescriptor,
  type TensorDType,
} from '../tensor-descriptor.ts';
import { cast } from './pointwise.ts';
import { pointwise } from './pointwise-node.ts';
import { checkScaling, priorityFor, SCALING_OPTIONS, type ScalingOptions } from './scaling.ts';

/** How an output is stored. What is left out stays as it was inferred. */
export interface StoreOptions<T extends TensorDType = TensorDType> extends LayoutOptions {
  /** By default the value's own. */
  readonly dtype?: T | undefined;
}

/** Chooses the type and layout of an output. Return its result from the graph as it is. */
export function store<T extends TensorDType, U extends TensorDType = T>(
  value: Value<T>,
  options: StoreOptions<U>,
): Value<U> {
  checkValue(value, 'value of store');
  checkOptions(options, 'options', ['dtype', 'layout', 'strides', 'alignment']);
  const { dtype = value.dtype as TensorDType as U, ...layout } = options;
  const wanted = describeTensor(dtype, value.shape, layout);
  const descriptor =
    layout.layout === undefined && layout.strides === undefined
      ? new TensorDescriptor(
          dtype,
          value.shape,
          value.descriptor.order,
          undefined,
          wanted.alignment,
        )
      : wanted;
  // Storing takes the place of a value's own type, which would undo a cast and truncate to `bool`.
  const needsCast = dtype !== (value.dtype as TensorDType) && (value.isRounded || dtype === 'bool');
  return new Value(descriptor, { stored: needsCast ? cast(value, dtype) : value });
}

/** A copy of `x`. With `store` it changes the layout. `alpha` and `beta` need it to be the whole graph. */
export function transform<T extends TensorDType>(
  x: Value<T>,
  options: ScalingOptions = {},
): Value<T> {
  checkValue(x, 'x of transform');
  checkOptions(options, 'options', SCALING_OPTIONS);
  const y = pointwise('transform', 'IDENTITY', x.dtype, [x]);
  const scaling = checkScaling(x.dtype, options);
  y.routine = {
    call: { name: 'transform', ...scaling },
    operands: [x],
    priority: priorityFor(scaling),
  };
  return y;
}

/** An input of the graph with two axes swapped, by default the last two. Nothing is copied. */
export function transpose<T extends TensorDType>(x: Value<T>, first = -2, second = -1): Value<T> {
  checkValue(x, 'x of transpose');
  const { shape, strides, order } = x.descriptor;
  const a = checkAxis(first, 'The first axis', shape.length);
  const b = checkAxis(second, 'The second axis', shape.length);
  const swapped = (axis: number): number => (axis === a ? b : axis === b ? a : axis);
  const swap = (list: Shape): Shape => list.map((_, axis) => list[swapped(axis)] as number);
  return redescribe(x, 'x of transpose', swap(shape), order.map(swapped), swap(strides));
}

/** A packed, row-major input of the graph in another shape. Nothing is copied. */
export function reshape<T extends TensorDType>(x: Value<T>, shape: readonly number[]): Value<T> {
  checkValue(x, 'x of reshape');
  const sizes = checkSizes(shape, 'shape');
  if (product(sizes) !== product(x.shape)) {
    throw new ArgumentError('shape', `of ${product(x.shape)} elements`, show(sizes));
  }
  checkRowMajor(x, 'x of reshape');
  return redescribe(x, 'x of reshape', sizes, rowMajorOrder(sizes.length));
}
