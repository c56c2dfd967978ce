import { ArgumentError, type Memory } from '@warpline/core';
import {
  checkLeftOut,
  checkNotDisposed,
  checkObject,
  describe,
  inspectAs,
} from '@warpline/core/library';
import type { DeviceArray } from '@warpline/cuda';
import { toDeviceArray } from '@warpline/cuda/library';
import {
  checkDescriptor,
  describeTensor,
  FULL_ALIGNMENT,
  type LayoutOptions,
  type TensorDescriptor,
  type TensorDType,
} from './tensor-descriptor.ts';

/** The device array behind `memory`, if it is of the right type and long enough. */
export function checkFit(
  memory: unknown,
  descriptor: TensorDescriptor,
  argument: string,
): DeviceArray {
  const array = toDeviceArray(memory);
  if (array?.dtype !== descriptor.dtype) {
    throw new ArgumentError(argument, `a device array of ${descriptor.dtype}`, describe(memory));
  }
  checkNotDisposed(array, argument);
  if (array.length < descriptor.length) {
    const expected = `of at least ${descriptor.length} elements, to hold ${descriptor}`;
    throw new ArgumentError(argument, expected, describe(array));
  }
  return array;
}

/** Refuses an array at an address that its descriptor does not promise. */
export function checkAlignment(
  { address }: DeviceArray,
  { alignment }: TensorDescriptor,
  argument: string,
): void {
  const excess = address % BigInt(alignment);
  if (excess === 0n) return;
  const expected = `at a multiple of ${alignment} bytes, unless its descriptor has a smaller alignment`;
  throw new ArgumentError(argument, expected, `one that begins ${excess} bytes past it`);
}

/** A device array, and how to read it as a tensor. Disposing it disposes the array. */
export class Tensor<T extends TensorDType = TensorDType> implements Disposable {
  /** The elements. */
  readonly array: DeviceArray<T>;
  /** Their type, shape and layout. */
  readonly descriptor: TensorDescriptor<T>;
  /** `array`, or the OCCA memory of which that is a view. */
  readonly #memory: Memory;

  constructor(descriptor: TensorDescriptor<T>, array: Memory<NoInfer<T>>) {
    checkDescriptor(descriptor, 'descriptor');
    this.array = checkFit(array, descriptor, 'The array') as DeviceArray<T>;
    checkAlignment(this.array, descriptor, 'The array');
    this.descriptor = descriptor;
    this.#memory = array;
  }

  /** The element type. */
  get dtype(): T {
    return this.descriptor.dtype;
  }

  /** The size of each axis. */
  get shape(): readonly number[] {
    return this.descriptor.shape;
  }

  /** Whether the array has been disposed. */
  get disposed(): boolean {
    return this.array.disposed;
  }

  /** Disposes the array. */
  dispose(): void {
    this.#memory.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

inspectAs(Tensor, ({ descriptor: { dtype, shape, strides }, array }) => ({
  dtype,
  shape,
  strides,
  device: array.context.device.ordinal,
}));

/** Gives an array a shape. Its type and alignment are taken from the array. Nothing is copied. */
export function tensor<T extends TensorDType>(
  array: Memory<T>,
  shape: readonly number[],
  options: Omit<LayoutOptions, 'alignment'> = {},
): Tensor<T> {
  const address = toDeviceArray(array)?.address;
  if (address === undefined) throw new ArgumentError('array', 'a device array', describe(array));
  checkObject(options, 'options');
  checkLeftOut(options, 'alignment', "since the array's is used");
  const alignment = ([FULL_ALIGNMENT, 8, 4, 2, 1] as const).find(
    (bytes) => address % BigInt(bytes) === 0n,
  );
  return new Tensor(describeTensor(array.dtype, shape, { ...options, alignment }), array);
}
