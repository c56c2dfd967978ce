import { checkOptions } from '../checks.ts';
import { checkHolds, convert } from '../convert.ts';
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
    const { target, range, finish } = this.#planRead(options);
    await this.readInto(target, range);
    return finish();
  }

  /** `read`, blocking. */
  readSync<As extends DType = T>(options: ReadOptions<As> = {}): HostArray<As, ArrayBuffer> {
    const { target, range, finish } = this.#planRead(options);
    this.readIntoSync(target, range);
    return finish();
  }

  #planRead<As extends DType>(
    options: ReadOptions<As>,
  ): { target: HostArray<T>; range: CopyOptions; finish(): HostArray<As, ArrayBuffer> } {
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
      finish: () =>
        (as === dtype ? target : convert(target, as, { from: dtype })) as HostArray<
          As,
          ArrayBuffer
        >,
    };
  }
}

/** The elements that `write` was given: a plain array converted, a host array checked. */
export function elementsToWrite<T extends DType>(data: WriteData<T>, dtype: T): HostArray<T> {
  if (Array.isArray(data)) return convert(data, dtype);
  checkHolds(data, dtype, 'data');
  // Any byte but 0 and 1 is no `bool` to C++.
  const isOddBool = dtype === 'bool' && (data as Uint8Array).some((byte) => byte > 1);
  return isOddBool ? convert(data, dtype) : (data as HostArray<T>);
}
