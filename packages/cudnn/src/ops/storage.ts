import { ArgumentError } from '@warpline/core';
import {
  checkOptions,
  isPacked,
  product,
  rowMajorOrder,
  type Shape,
  showShape,
} from '@warpline/core/library';
import * as fusion from '@warpline/fusion';
import { checkValue, emit, FLOAT_DTYPES, meaning, redescribe, Value } from '../graph/value.ts';
import { checkAxis, checkSizes } from '../shape.ts';
import {
  describeTensor,
  type LayoutOptions,
  TensorDescriptor,
  type TensorDType,
} from '../tensor-descriptor.ts';
import { cast } from './pointwise.ts';
import { pointwise } from './pointwise-node.ts';
import {
  checkScaling,
  isUnscaled,
  priorityFor,
  SCALING_OPTIONS,
  type ScalingOptions,
} from './scaling.ts';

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

/** A copy of `x`. With `store` it changes the layout. Only floats take `alpha` and `beta`. */
export function transform<T extends TensorDType>(
  x: Value<T>,
  options: ScalingOptions = {},
): Value<T> {
  checkValue(x, 'x of transform');
  checkOptions(options, 'options', SCALING_OPTIONS);
  const y = pointwise('transform', 'IDENTITY', x.dtype, [x]);
  const scaling = checkScaling(x.dtype, options);
  if (!isUnscaled(scaling)) checkValue(x, 'x of a scaled transform', FLOAT_DTYPES);
  y.routine = {
    call: { name: 'transform', ...scaling },
    operands: [x],
    priority: priorityFor(scaling),
  };
  return meaning(y, {
    name: 'transform',
    operands: [x],
    generate: (node) => node,
    scaling,
    isPointwise: true,
    rounds: isUnscaled(scaling) ? 'as its readers' : undefined,
  });
}

/** The elements of a value that cannot simply be described anew, in other places. */
function rearranged<T extends TensorDType>(
  name: string,
  x: Value<T>,
  { shape, order }: { shape: Shape; order: Shape },
  generate: (node: fusion.Node) => fusion.Node,
): Value<T> {
  const y = emit(
    {
      name,
      kind: 'OPERATION_RESHAPE',
      inputs: { OPERATION_RESHAPE_XDESC: x },
      parameters: { order },
    },
    'OPERATION_RESHAPE_YDESC',
    new TensorDescriptor(x.dtype, shape, order),
  );
  return meaning(y, { name, operands: [x], generate, rounds: 'as its readers' });
}

/** `x` with two axes swapped, by default the last two. An input of the graph is not copied. */
export function transpose<T extends TensorDType>(x: Value<T>, first = -2, second = -1): Value<T> {
  checkValue(x, 'x of transpose');
  const { shape, strides, order } = x.descriptor;
  const a = checkAxis(first, 'The first axis', shape.length);
  const b = checkAxis(second, 'The second axis', shape.length);
  const swapped = (axis: number): number => (axis === a ? b : axis === b ? a : axis);
  const swap = (list: Shape): Shape => list.map((_, axis) => list[swapped(axis)] as number);
  if ('input' in x.source) return redescribe(x, swap(shape), order.map(swapped), swap(strides));
  const places = swap(rowMajorOrder(shape.length));
  return rearranged('transpose', x, { shape: swap(shape), order: order.map(swapped) }, (node) =>
    fusion.placeAxes(node, shape.length, places),
  );
}

/** The elements of `x`, taken in row-major order, in another shape. A packed, row-major input is not copied. */
export function reshape<T extends TensorDType>(x: Value<T>, shape: readonly number[]): Value<T> {
  checkValue(x, 'x of reshape');
  const sizes = checkSizes(shape, 'shape');
  if (product(sizes) !== product(x.shape)) {
    throw new ArgumentError('shape', `of ${product(x.shape)} elements`, showShape(sizes));
  }
  const order = rowMajorOrder(sizes.length);
  if ('input' in x.source && isPacked(x.descriptor)) return redescribe(x, sizes, order);
  return rearranged('reshape', x, { shape: sizes, order }, (node) => fusion.reshape(node, sizes));
}
