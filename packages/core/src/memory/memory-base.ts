import { checkOptions } from '../checks.ts';
import { Conversion, checkHolds, type HostElements } from '../convert.ts';
import {
  bytesPerElement,
  checkDType,
  type DType,
  type HostArray,
  hostArrayTypes,
} from '../dtype.ts';
import { messageOf, WarplineError } from '../errors.ts';
import { checkNotDisposed, type RefCount, Resource } from '../ownership.ts';
import type { CopyOptions, ReadOptions, WaitOptions, WriteData } from './memory.ts';
import { checkRange } from './ranges.ts';

const READ_OPTIONS = ['offset', 'length', 'as', 'signal'];

function newHostArray<T extends DType>(dtype: T, length: number): HostArray<T> {
  try {
    return new hostArrayTypes[dtype](length);
  } catch (cause) {
    const problem = `The host cannot make an array of ${length} ${dtype} (${messageOf(cause)})`;
    throw new WarplineError('OUT_OF_MEMORY', `${problem}. Read it in parts.`, { cause });
  }
}

/** The part of `Memory` that is the same on every device. */
export abstract class MemoryBase<T extends DType> extends Resource {
  /** The element type. */
  declare readonly dtype: T;
  /** The number of elements. */
  declare readonly length: number;
  /** The size in bytes. */
  declare readonly byteLength: number;

  protected constructor(refCount: RefCount, dtype: T, length: number) {
    super(refCount);
    this.dtype = dtype;
    this.length = length;
    this.byteLength = length * bytesPerElement(dtype);
  }

  abstract readInto(target: HostArray<T>, options?: CopyOptions & WaitOptions): Promise<void>;
  abstract readIntoSync(target: HostArray<T>, options?: CopyOptions): void;

  /** Options that `read` accepts beyond its own, and hands on to `readInto`. */
  protected get transferOptionNames(): readonly string[] {
    return [];
  }

  /** Copies elements into a new host array, after the work that last used them. */
  async read<As extends DType = T>(
    options: ReadOptions<As> & WaitOptions = {},
  ): Promise<HostArray<As, ArrayBuffer>> {
    const { target, range, conversion } = this.#planRead(options);
    const { signal } = options;
    await this.readInto(target, range);
    return conversion?.finish(signal) ?? (target as HostArray<DType> as HostArray<As, ArrayBuffer>);
  }

  /** `read`, blocking. */
  readSync<As extends DType = T>(options: ReadOptions<As> = {}): HostArray<As, ArrayBuffer> {
    const { target, range, conversion } = this.#planRead(options);
    this.readIntoSync(target, range);
    return conversion?.finishSync() ?? (target as HostArray<DType> as HostArray<As, ArrayBuffer>);
  }

  #planRead<As extends DType>(
    options: ReadOptions<As>,
  ): { target: HostArray<T>; range: CopyOptions; conversion: Conversion<As> | undefined } {
    checkNotDisposed(this);
    checkOptions(options, 'options', [...READ_OPTIONS, ...this.transferOptionNames]);
    const { dtype } = this;
    const { offset = 0, length: wanted, as = dtype, ...others } = options;
    checkDType(as, 'as');
    const length = checkRange(this.length, offset, wanted);
    const target = newHostArray(dtype, length);
    return {
      target,
      range: { ...others, sourceOffset: offset, length },
      conversion: as === dtype ? undefined : new Conversion(target, as as As, dtype),
    };
  }
}

/** Whether a byte is neither 0 nor 1, and so no `bool` to C++. It tests four at a time. */
function hasOddBool(bytes: Uint8Array): boolean {
  const start = -bytes.byteOffset & 3;
  const count = Math.max(Math.floor((bytes.length - start) / 4), 0);
  const words = count > 0 ? new Int32Array(bytes.buffer, bytes.byteOffset + start, count) : [];
  let seen = 0;
  for (let index = 0; index < count; index++) seen |= words[index] as number;
  for (const byte of [...bytes.subarray(0, start), ...bytes.subarray(start + 4 * count)])
    seen |= byte;
  return (seen & ~0x01010101) !== 0;
}

/** The elements that `write` was given: a host array checked, or a plain array to be converted. */
export function planWrite<T extends DType>(data: WriteData<T>, dtype: T): HostElements<T> {
  if (!Array.isArray(data)) {
    checkHolds(data, dtype, 'data');
    if (dtype !== 'bool' || !hasOddBool(data as Uint8Array))
      return { dtype, elements: data as HostArray<T> };
  }
  const conversion = new Conversion(data, dtype);
  return { dtype, elements: conversion.result, conversion };
}

/** The elements of `planWrite`, with the conversion done. */
export function elementsToWrite<T extends DType>(data: WriteData<T>, dtype: T): HostArray<T> {
  const { elements, conversion } = planWrite(data, dtype);
  return conversion?.finishSync() ?? elements;
}
