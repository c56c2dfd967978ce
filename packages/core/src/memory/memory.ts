import type { DType, HostArray, Scalar } from '../dtype.ts';

/** Options of anything that waits. */
export interface WaitOptions {
  /** Ends the wait, which then rejects with the signal's reason. The device's work goes on. */
  readonly signal?: AbortSignal | undefined;
}

/** Which elements a copy moves. */
export interface CopyOptions {
  /** By default, all of the source from `sourceOffset` on. */
  readonly length?: number | undefined;
  /** The first element to read. By default 0. */
  readonly sourceOffset?: number | undefined;
  /** The first element to write. By default 0. */
  readonly targetOffset?: number | undefined;
}

/** Which elements to read, and as what. */
export interface ReadOptions<As extends DType> {
  /** The first element to read. By default 0. */
  readonly offset?: number | undefined;
  /** By default, all from `offset` on. */
  readonly length?: number | undefined;
  /** Converts the values to this element type on the host. */
  readonly as?: As | undefined;
}

/** What can be written to memory of `T`: its host array, or a plain array of values. */
export type WriteData<T extends DType> = HostArray<T> | readonly Scalar<T>[];

/** Device memory that something else owns. */
export interface ForeignMemory<T extends DType> {
  /** Where its first element lies. In OpenCL, its `cl_mem`. */
  readonly address: bigint;
  /** The type of its elements. */
  readonly dtype: T;
  /** The number of its elements. */
  readonly length: number;
}

/** Memory that has left Warpline's ownership. */
export interface DetachedMemory {
  /** Where its first byte lies. */
  readonly address: bigint;
  /** Its size. */
  readonly byteLength: number;
  /** Frees it. Nothing else ever will. May be called again. */
  free(): void;
}

/**
 * A typed range of a device's memory. Counts are in elements unless the name says bytes.
 * Only Warpline implements it, and a later release may add members.
 */
export interface Memory<T extends DType = DType> extends Disposable {
  /** The type of its elements. */
  readonly dtype: T;
  /** The number of its elements. */
  readonly length: number;
  /** The size of all its elements. */
  readonly byteLength: number;
  /** Where the first element lies, for code outside Warpline. */
  readonly address: bigint;
  /** Whether it has been disposed or detached. */
  readonly disposed: boolean;
  /** A part of the same memory. It keeps that memory alive until it is disposed itself. */
  view(offset: number, length?: number): Memory<T>;
  /** A view of the same bytes as another element type. No value is converted. */
  as<U extends DType>(dtype: U): Memory<U>;
  /** Copies elements into a new host array, after the work that last used them. */
  read<As extends DType = T>(
    options?: ReadOptions<As> & WaitOptions,
  ): Promise<HostArray<As, ArrayBuffer>>;
  /** `read`, blocking. */
  readSync<As extends DType = T>(options?: ReadOptions<As>): HostArray<As, ArrayBuffer>;
  /** Copies elements into `target`, which is borrowed until the promise settles. */
  readInto(target: HostArray<T>, options?: CopyOptions & WaitOptions): Promise<void>;
  /** `readInto`, blocking. */
  readIntoSync(target: HostArray<T>, options?: CopyOptions): void;
  /** Copies elements from `data`, which is borrowed until the promise settles. */
  write(data: WriteData<T>, options?: CopyOptions & WaitOptions): Promise<void>;
  /** `write`, blocking. */
  writeSync(data: WriteData<T>, options?: CopyOptions): void;
  /** Copies elements from other memory of the same type. The two may overlap. */
  copyFrom(source: Memory<T>, options?: CopyOptions): void;
  /** Sets every element. */
  fill(value: Scalar<T>): void;
  /** New memory with the same elements. */
  clone(): Memory<T>;
  /** Gives up ownership; this object and its views then count as disposed. Refuses a view. */
  detach(): DetachedMemory;
  /** Gives it up. Never waits, and may be called again. The memory goes with its last view. */
  dispose(): void;
}

/** Memory of another package that lives in a CUDA `DeviceArray` returns it from this getter. */
export const deviceArrayOf: unique symbol = Symbol.for('warpline.deviceArray');
