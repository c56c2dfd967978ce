import { ArgumentError, bytesPerElement } from '@warpline/core';
import {
  checkOneOf,
  checkOptions,
  describe,
  FactoryMade,
  inspectAs,
  offsetRange,
  orderOfStrides,
  packedStrides,
  product,
  rowMajorOrder,
  type Shape,
  showShape,
} from '@warpline/core/library';
import { channelsLastOrder, checkSizes } from './shape.ts';

export const TENSOR_DTYPES = [
  'f16',
  'bf16',
  'f32',
  'f64',
  'i8',
  'u8',
  'i32',
  'i64',
  'bool',
] as const;
const LAYOUTS = ['NCW', 'NWC', 'NCHW', 'NHWC', 'NCDHW', 'NDHWC'] as const;
/** What cuDNN's fastest kernels want, in bytes. */
export const FULL_ALIGNMENT = 16;

/** An element type that cuDNN has. */
export type TensorDType = (typeof TENSOR_DTYPES)[number];

/** The order of the axes in memory. A shape is given as N, C, then space, whatever the layout. */
export type Layout = (typeof LAYOUTS)[number];

/** Where a tensor's elements lie. By default they are packed, with the last axis innermost. */
export interface LayoutOptions {
  /** The order of the axes in memory. By default row-major. */
  readonly layout?: Layout | undefined;
  /** The step along each axis, in elements. It excludes `layout`. */
  readonly strides?: readonly number[] | undefined;
  /** What the array's address is a multiple of, in bytes. By default 16; less rules out engines. */
  readonly alignment?: 1 | 2 | 4 | 8 | 16 | undefined;
}

function orderOfLayout(layout: Layout, shape: Shape): Shape {
  if (checkOneOf(layout, 'layout', LAYOUTS).length !== shape.length) {
    throw new ArgumentError(
      `The shape for ${layout}`,
      `of ${layout.length} axes`,
      showShape(shape),
    );
  }
  return (layout.endsWith('C') ? channelsLastOrder : rowMajorOrder)(shape.length);
}

/** Refuses strides under which two elements could share an address, which cuDNN lets through. */
function checkedOrder(strides: Shape, shape: Shape): Shape {
  const stride = (axis: number): number => strides[axis] as number;
  const order = orderOfStrides(strides);
  let span = 1;
  for (const axis of order.toReversed()) {
    const steps = (shape[axis] as number) - 1;
    if (steps > 0 && stride(axis) < span) {
      const expected = `such that the axes of ${showShape(shape)} do not overlap`;
      throw new ArgumentError('strides', expected, showShape(strides));
    }
    span += steps * stride(axis);
  }
  return order;
}

/** The element type, shape and layout of a tensor. It is a plain value, and needs no disposal. */
export class TensorDescriptor<T extends TensorDType = TensorDType> extends FactoryMade {
  /** The element type. */
  readonly dtype: T;
  /** The size of each axis. */
  readonly shape: readonly number[];
  /** The step along each axis, in elements. */
  readonly strides: readonly number[];
  /** How many elements an array needs to hold it, gaps between strides included. */
  readonly length: number;
  /** What the array's address must be a multiple of, in bytes. */
  readonly alignment: number;
  /** @internal */
  readonly order: Shape;

  /** @internal */
  constructor(dtype: T, shape: Shape, order: Shape, strides?: Shape, alignment = FULL_ALIGNMENT) {
    super();
    this.dtype = dtype;
    this.shape = Object.freeze(shape);
    this.order = order;
    this.strides = Object.freeze(strides ?? packedStrides(shape, order));
    this.length = offsetRange(this)[1] + 1;
    this.alignment = alignment;
    if (!Number.isSafeInteger(this.length * bytesPerElement(dtype))) {
      throw new ArgumentError('A tensor', 'smaller than 2**53 bytes', `${this}`);
    }
    Object.freeze(this);
  }

  /** Whether its elements lie without gaps. */
  get packed(): boolean {
    return this.length === product(this.shape);
  }

  /** Such as `f16[8, 3, 32, 32] with strides [3072, 1, 96, 3]`. */
  override toString(): string {
    return `${this.dtype}${showShape(this.shape)} with strides ${showShape(this.strides)}`;
  }
}

inspectAs(TensorDescriptor, ({ dtype, shape, strides, alignment }) => ({
  dtype,
  shape,
  strides,
  alignment: alignment === FULL_ALIGNMENT ? undefined : alignment,
}));

/** Describes a tensor of 1 to 8 axes, by layout or by strides. */
export function describeTensor<T extends TensorDType>(
  dtype: T,
  shape: readonly number[],
  options: LayoutOptions = {},
): TensorDescriptor<T> {
  checkOneOf(dtype, 'dtype', TENSOR_DTYPES);
  checkOptions(options, 'options', ['layout', 'strides', 'alignment']);
  const sizes = checkSizes(shape, 'shape');
  const { layout, alignment = FULL_ALIGNMENT } = options;
  const alignments = [1, 2, 4, 8, 16].filter((bytes) => bytes >= bytesPerElement(dtype));
  checkOneOf(alignment, 'alignment', alignments);
  if (options.strides === undefined) {
    const order = layout === undefined ? rowMajorOrder(sizes.length) : orderOfLayout(layout, sizes);
    return new TensorDescriptor(dtype, sizes, order, undefined, alignment);
  }
  if (layout !== undefined) {
    throw new ArgumentError('layout', 'left out where strides are given', describe(layout));
  }
  const strides = checkSizes(options.strides, 'strides', sizes.length);
  return new TensorDescriptor(dtype, sizes, checkedOrder(strides, sizes), strides, alignment);
}

export function checkDescriptor(value: unknown, argument: string): TensorDescriptor {
  if (value instanceof TensorDescriptor) return value;
  throw new ArgumentError(argument, 'a descriptor from describeTensor', describe(value));
}
