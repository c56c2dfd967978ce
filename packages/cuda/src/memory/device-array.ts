import type {
  DetachedMemory,
  DType,
  HostArray,
  Memory,
  ReadOptions,
  Scalar,
  WaitOptions,
  WriteData,
} from '@warpline/core';
import { ArgumentError, bytesPerElement, WarplineError } from '@warpline/core';
import {
  checkCast,
  checkedByteLength,
  checkHolds,
  checkNotDisposed,
  checkOptions,
  checkRange,
  checkSignal,
  describe,
  detachedMemory,
  deviceArrayOf,
  elementsToWrite,
  inspectAs,
  MemoryBase,
  planWrite,
  scalarBytes,
  yieldAfterSpin,
} from '@warpline/core/internal';
import type { Context } from '../owners.ts';
import { checkNotCapturing } from '../streams/capture.ts';
import { checkNoPendingWrite } from '../streams/pending-writes.ts';
import { ResultChecks } from '../streams/result-checks.ts';
import type { StreamOptions } from '../streams/stream.ts';
import type { StreamState } from '../streams/stream-state.ts';
import type { Block } from './block.ts';
import type { SlicedConversion } from './convert-in-turns.ts';
import { DEVICE_COPY_OPTIONS, type DeviceCopyOptions } from './copy-options.ts';
import { checkShape, linearShape } from './copy-shape.ts';
import { copyOnDevice, type DevicePlace, fillOnDevice, placeIn } from './device-copy.ts';
import { checkHostNotDisposed } from './host-memory.ts';
import { runTransfer } from './start-transfer.ts';
import type { Transfer } from './transfer.ts';
import type { TransferRequest } from './transfer-request.ts';

const STREAM_OPTIONS = ['stream'];
const AWAITED_COPY_OPTIONS = [...DEVICE_COPY_OPTIONS, 'signal'];

/** The array itself, or the one behind another package's memory; otherwise undefined. */
export function toDeviceArray(value: unknown): DeviceArray | undefined {
  if (value instanceof DeviceArray) return value;
  const inner = (value as { [deviceArrayOf]?: unknown } | null | undefined)?.[deviceArrayOf];
  return inner instanceof DeviceArray ? inner : undefined;
}

/**
 * Typed memory on a GPU. Counts are in elements unless the name says bytes. Disposing an array is
 * safe while work still uses it: its memory is not reused until that work has ended.
 */
export class DeviceArray<T extends DType = DType> extends MemoryBase<T> implements Memory<T> {
  readonly #context: Context;
  readonly #block: Block;
  /** Undefined unless it is a view. */
  readonly #byteOffset: number | undefined;
  /** Made at its first use, which keeps `alloc` cheap. */
  #place: DevicePlace | undefined;

  /** @internal Takes over one hold on the block. A view gives its `byteOffset` in that. */
  constructor(context: Context, block: Block, dtype: T, length: number, byteOffset?: number) {
    super(block.usage.refCount, dtype, length);
    this.#context = context;
    this.#block = block;
    this.#byteOffset = byteOffset;
  }

  /** @internal A new array from the pool. What `initialize` enqueues is seen by every stream. */
  static create<T extends DType>(
    context: Context,
    stream: StreamState,
    dtype: T,
    length: number,
    initialize?: (place: DevicePlace) => void,
  ): DeviceArray<T> {
    const block = context.state.allocator.allocate(checkedByteLength(dtype, length), stream);
    const array = new DeviceArray(context, block, dtype, length);
    try {
      initialize?.(array.place);
      block.usage.byteLength = block.byteLength;
      block.usage.home?.ordering.noteReady(block.usage);
      return array;
    } catch (error) {
      array.dispose();
      throw error;
    }
  }

  /** @internal Where `value` lies, if it is an array that has been used. It may have been disposed. */
  static placeOf(value: unknown): DevicePlace | undefined {
    const isArray = typeof value === 'object' && value !== null && #place in value;
    return isArray ? value.#place : undefined;
  }

  /** The context that made it. */
  get context(): Context {
    return this.#context;
  }

  override get disposed(): boolean {
    return this.reference.released || this.#block.detached;
  }

  /** @internal */
  get place(): DevicePlace {
    checkNotDisposed(this);
    this.#place ??= placeIn(this.#block, this.#byteOffset ?? 0, this.byteLength);
    return this.#place;
  }

  /** The device pointer. Warpline does not see work that uses it: keep the array until that ends. */
  get address(): bigint {
    return this.place.address;
  }

  /** A part of the same memory. It keeps that memory alive until it is disposed itself. */
  view(offset: number, length?: number): DeviceArray<T> {
    checkNotDisposed(this);
    const count = checkRange(this.length, offset, length);
    return this.#alias(this.dtype, count, offset * bytesPerElement(this.dtype));
  }

  /** A view of the same bytes as another element type. No value is converted. */
  as<U extends DType>(dtype: U): DeviceArray<U> {
    return this.#alias(dtype, checkCast(dtype, this.byteLength, this.address), 0);
  }

  /** Copies elements into a new host array, after the work of every stream that wrote them. */
  override read<As extends DType = T>(
    options?: ReadOptions<As> & WaitOptions & StreamOptions,
  ): Promise<HostArray<As, ArrayBuffer>> {
    return super.read(options);
  }

  /** `read`, blocking. */
  override readSync<As extends DType = T>(
    options?: ReadOptions<As> & StreamOptions,
  ): HostArray<As, ArrayBuffer> {
    return super.readSync(options);
  }

  /** Copies elements into `target`, which is borrowed until the promise settles. */
  async readInto(
    target: HostArray<T>,
    options: DeviceCopyOptions & WaitOptions = {},
  ): Promise<void> {
    checkHolds(target, this.dtype, 'target');
    const { reported } = ResultChecks;
    const rest = this.startTransfer('download', target, options)?.finish() ?? yieldAfterSpin();
    if (rest) await rest;
    this.throwIfReported(options, reported);
  }

  /** `readInto`, blocking. */
  readIntoSync(target: HostArray<T>, options: DeviceCopyOptions = {}): void {
    checkHolds(target, this.dtype, 'target');
    this.startTransfer('download', target, options, DEVICE_COPY_OPTIONS)?.waitSync();
    this.throwIfReported(options);
  }

  /** @internal Ends a user's wait for a copy from it. */
  throwIfReported({ stream }: StreamOptions, since?: number): void {
    this.#context.state.resultChecks.throwIfReported(since);
    stream?.context.state.resultChecks.throwIfReported(since);
  }

  /**
   * Copies elements from `data`, which is borrowed until the promise settles. Work enqueued later
   * sees them, whether or not the promise is awaited first.
   */
  async write(data: WriteData<T>, options: DeviceCopyOptions & WaitOptions = {}): Promise<void> {
    const { elements, conversion } = planWrite(data, this.dtype);
    const unfinished = conversion?.advance() ? undefined : conversion;
    const copy = this.startTransfer('upload', elements, options, AWAITED_COPY_OPTIONS, unfinished);
    const rest = copy?.finish() ?? yieldAfterSpin();
    if (rest) await rest;
  }

  /** `write`, blocking. */
  writeSync(data: WriteData<T>, options: DeviceCopyOptions = {}): void {
    const elements = elementsToWrite(data, this.dtype);
    this.startTransfer('upload', elements, options, DEVICE_COPY_OPTIONS)?.waitSync();
  }

  /** Enqueues a copy from an array of the same type, on any device. The two may overlap. */
  copyFrom(source: Memory<T>, options: DeviceCopyOptions = {}): void {
    const { place } = this;
    const from = toDeviceArray(source);
    if (from?.dtype !== this.dtype) {
      throw new ArgumentError('source', `a device array of ${this.dtype}`, describe(source));
    }
    checkNotDisposed(from, 'The source array');
    checkOptions(options, 'options', DEVICE_COPY_OPTIONS);
    const shape = checkShape(from.length, this.length, bytesPerElement(this.dtype), options);
    copyOnDevice(this.#context.resolveStream(options.stream), from.place, place, shape);
  }

  /** Enqueues setting every element to `value`. */
  fill(value: Scalar<T>, options: StreamOptions = {}): void {
    const { place } = this;
    checkOptions(options, 'options', STREAM_OPTIONS);
    const element = scalarBytes(this.dtype, value, 'value');
    fillOnDevice(this.#context.resolveStream(options.stream), place, this.length, element);
  }

  /** A new array with the same elements. */
  clone(options: StreamOptions = {}): DeviceArray<T> {
    checkNotDisposed(this);
    checkOptions(options, 'options', STREAM_OPTIONS);
    const stream = this.#context.resolveStream(options.stream);
    return DeviceArray.create(this.#context, stream, this.dtype, this.length, (copy) =>
      copyOnDevice(stream, this.place, copy, linearShape(this.byteLength)),
    );
  }

  /**
   * Gives up ownership; this array and its views then count as disposed. Work already enqueued
   * goes on, so synchronize before another library uses the memory.
   */
  detach(): DetachedMemory {
    const { block } = this.place;
    const obstacle =
      this.#byteOffset !== undefined
        ? 'it is a view'
        : block.origin !== 'the pool'
          ? `it belongs to ${block.origin}`
          : block.usage.graphs > 0 && 'a graph has captured it';
    if (obstacle)
      throw new WarplineError('INVALID_STATE', `This array cannot be detached: ${obstacle}`);
    block.usage.pendingTransfer?.enqueueRest();
    block.context.allocator.detach(block);
    const refCount = block.usage.refCount.retain();
    this.dispose();
    return detachedMemory(block.address, block.byteLength, () => refCount.release());
  }

  protected override get transferOptionNames(): readonly string[] {
    return STREAM_OPTIONS;
  }

  /** @internal For an array that grows in place. Work on it is ordered on all that it may grow to. */
  protected setLength(length: number): void {
    Object.assign(this, { length, byteLength: length * bytesPerElement(this.dtype) });
    this.#place ??= placeIn(this.#block, 0, this.#block.byteLength);
  }

  #alias<U extends DType>(dtype: U, length: number, byteOffset: number): DeviceArray<U> {
    const { block, start } = this.place;
    block.usage.refCount.retain();
    return new DeviceArray(this.#context, block, dtype, length, start + byteOffset);
  }

  /** @internal Gives undefined for a copy that is already over. */
  startTransfer(
    direction: TransferRequest['direction'],
    host: HostArray<T>,
    options: DeviceCopyOptions & WaitOptions,
    knownOptions: readonly string[] = AWAITED_COPY_OPTIONS,
    conversion?: SlicedConversion,
  ): Transfer | undefined {
    const device = this.place;
    checkOptions(options, 'options', knownOptions);
    checkSignal(options.signal);
    checkHostNotDisposed(host);
    checkNoPendingWrite(device);
    checkNotCapturing('A copy to or from the host');
    const size = bytesPerElement(this.dtype);
    const shape =
      direction === 'upload'
        ? checkShape(host.length, this.length, size, options)
        : checkShape(this.length, host.length, size, options);
    const stream = this.#context.resolveStream(options.stream);
    if (shape.rowBytes === 0) return undefined;
    return runTransfer({
      direction,
      stream,
      device,
      host,
      shape,
      signal: options.signal,
      conversion,
    });
  }
}

inspectAs(DeviceArray, ({ dtype, length, context }) => ({
  dtype,
  length,
  device: context.device.ordinal,
}));
