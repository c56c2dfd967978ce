import {
  bytesPerElement,
  type CopyOptions,
  type DetachedMemory,
  type DType,
  type HostArray,
  type Memory,
  type Scalar,
  type WaitOptions,
  WarplineError,
  type WriteData,
} from '@warpline/core';
import {
  areFreesPostponed,
  COPY_OPTIONS,
  checkBoolean,
  checkCast,
  checkNoOptions,
  checkNotDisposed,
  checkOptions,
  checkRange,
  checkSignal,
  detachedMemory,
  deviceArrayOf,
  hostArrayTypes,
  inspectAs,
  MemoryBase,
  scalarBytes,
  yieldIfDue,
} from '@warpline/core/internal';
import { checkCopyBetween, copyRegions, copyThroughHost, isHostData } from './copying.ts';
import type { Allocation, DeviceState } from './device-state.ts';
import { type Region, regionOf, type SharedArray } from './engine/engine.ts';
import { startTransfer, type Transfer } from './host-transfers.ts';
import type { Device } from './owners.ts';
import { asOptions } from './properties.ts';

/** Options of `copyFrom` and `copyTo`. */
export interface MemoryCopyOptions extends CopyOptions {
  /**
   * `true` only enqueues the copy: a host array is then borrowed until the stream's next `finish`.
   * `false` blocks until it has ended. By default a copy blocks if one side is a host array.
   */
  readonly async?: boolean | undefined;
}

const AWAITED_OPTIONS = [...COPY_OPTIONS, 'signal'];
const OCCA_COPY_OPTIONS = [...COPY_OPTIONS, 'async'];

function checkAsync(options: MemoryCopyOptions): boolean | undefined {
  checkOptions(options, 'options', OCCA_COPY_OPTIONS);
  return options.async === undefined ? undefined : checkBoolean(options.async, 'async');
}

/**
 * Typed memory of an OCCA device. Counts are in elements unless the name says bytes. Its work goes
 * into the device's current stream, and disposing it is safe while work still uses it.
 */
export class DeviceMemory<T extends DType = DType> extends MemoryBase<T> implements Memory<T> {
  readonly #device: Device;
  readonly #allocation: Allocation;
  #region: Region;
  /** Where it starts within `#allocation`. */
  readonly #offset: number;
  readonly #isView: boolean;
  #shared: SharedArray | undefined;

  /** @internal Takes over one hold on the allocation. A view gives its `byteOffset`. */
  constructor(
    device: Device,
    allocation: Allocation,
    dtype: T,
    length: number,
    byteOffset?: number,
  ) {
    super(allocation.refCount, dtype, length);
    this.#device = device;
    this.#allocation = allocation;
    this.#offset = byteOffset ?? 0;
    this.#region = regionOf(allocation.storage, this.byteOffset, dtype, length);
    this.#isView = byteOffset !== undefined;
  }

  /** The device that owns it. */
  get device(): Device {
    return this.#device;
  }

  /** How it was allocated. */
  get properties(): {
    readonly host: boolean;
    readonly unified: boolean;
    readonly wrapped: boolean;
  } {
    const { kind } = this.#allocation;
    return { host: kind === 'pinned', unified: kind === 'unified', wrapped: kind === 'wrapped' };
  }

  override get disposed(): boolean {
    return super.disposed || this.#allocation.detached;
  }

  /** Whether it can be used: it has been neither disposed nor detached. */
  get isInitialized(): boolean {
    return !this.disposed;
  }

  /** @internal */
  get region(): Region {
    checkNotDisposed(this);
    // A byte stream or a growing WebAssembly memory can take even an untransferable buffer away.
    if (this.#allocation.lent?.byteLength === 0) {
      throw new WarplineError(
        'INVALID_STATE',
        'The host array under this memory has been detached',
      );
    }
    if (this.#allocation.exposure) this.#followPool(this.#allocation.exposure);
    return this.#region;
  }

  #followPool(exposure: { toCuda: boolean }): void {
    const { storage } = this.#allocation;
    if (storage !== this.#region.storage)
      this.#region = regionOf(storage, this.byteOffset, this.dtype, this.length);
    // Frees are postponed during a capture, whose graph keeps the address.
    if (storage.share && areFreesPostponed()) exposure.toCuda = true;
  }

  /** The pointer to its first element. OpenCL memory has none: see `handle`. */
  get address(): bigint {
    const { address } = this.region;
    if (address !== undefined) return address;
    throw new WarplineError(
      'UNSUPPORTED',
      `${this.#device.mode} memory has no address: use its handle and byteOffset`,
    );
  }

  /** The whole allocation as the mode knows it: a `cl_mem` in OpenCL, and otherwise a pointer. */
  get handle(): bigint {
    return this.region.storage.native;
  }

  /** Where it starts within that allocation. */
  get byteOffset(): number {
    return this.#allocation.byteOffset + this.#offset;
  }

  /**
   * Pinned, unified or wrapped host memory as a TypedArray, with no copy. Finish the device's work
   * before you touch it, and stop using it when the memory is disposed.
   */
  get host(): HostArray<T> {
    const { storage, byteOffset } = this.region;
    if (!storage.host) {
      throw new WarplineError(
        'INVALID_STATE',
        'The host cannot touch this memory: read it, or allocate it with `host` or `unified`',
      );
    }
    if (this.#allocation.exposure) this.#allocation.exposure.toHost = true;
    return new hostArrayTypes[this.dtype](
      storage.host.buffer,
      storage.host.byteOffset + byteOffset,
      this.length,
    );
  }

  /** @internal What lets `@warpline/cuda` use it with no copy. */
  get [deviceArrayOf](): unknown {
    const { storage, byteOffset } = this.region;
    // Users can reach it, as a tensor's `array`, and so dispose it.
    if (this.#shared?.disposed !== false)
      this.#shared = storage.share?.(byteOffset, this.dtype, this.length);
    if (this.#shared && this.#allocation.exposure) this.#allocation.exposure.toCuda = true;
    return this.#shared;
  }

  /** A part of the same memory: OCCA's slice. It keeps that memory alive until it is disposed itself. */
  view(offset: number, length?: number): DeviceMemory<T> {
    checkNotDisposed(this);
    const count = checkRange(this.length, offset, length);
    return this.#alias(this.dtype, count, offset * bytesPerElement(this.dtype));
  }

  /** A view of the same bytes as another element type. No value is converted. */
  as<U extends DType>(dtype: U): DeviceMemory<U> {
    const { byteOffset, address, storage } = this.region;
    checkCast(
      dtype,
      this.byteLength,
      address ?? BigInt(byteOffset + (storage.host?.byteOffset ?? 0)),
    );
    return this.#alias(dtype, checkCast(dtype, this.byteLength, BigInt(byteOffset)), 0);
  }

  /** Copies elements into `target`, which is borrowed until the promise settles. */
  readInto(target: HostArray<T>, options: CopyOptions & WaitOptions = {}): Promise<void> {
    return this.#awaitTransfer('read', target, options);
  }

  /** `readInto`, blocking. */
  readIntoSync(target: HostArray<T>, options: CopyOptions = {}): void {
    checkOptions(options, 'options', COPY_OPTIONS);
    startTransfer(this, 'readSync', target, options);
  }

  /**
   * Copies elements from `data`, which is borrowed until the promise settles. Work enqueued later
   * on the same stream sees them, whether or not the promise is awaited first.
   */
  write(data: WriteData<T>, options: CopyOptions & WaitOptions = {}): Promise<void> {
    return this.#awaitTransfer('write', data, options);
  }

  /** `write`, blocking. */
  writeSync(data: WriteData<T>, options: CopyOptions = {}): void {
    checkOptions(options, 'options', COPY_OPTIONS);
    startTransfer(this, 'writeSync', data, options);
  }

  /**
   * Copies elements from a host array, or from memory of the same type on any device. The two may
   * overlap. A copy from another device always blocks.
   */
  copyFrom(source: Memory<T>, options?: MemoryCopyOptions | string): void;
  copyFrom(source: WriteData<T>, options?: MemoryCopyOptions | string): void;
  copyFrom(source: Memory<T> | WriteData<T>, given: MemoryCopyOptions | string = {}): void {
    const options = asOptions(given);
    const isAsync = checkAsync(options);
    if (isHostData(source)) this.#copyWithHost('write', isAsync, source, options);
    else copyBetween<T>(source, this, options, isAsync === false);
  }

  /** `copyFrom`, the other way. */
  copyTo(target: Memory<T> | HostArray<T>, options: MemoryCopyOptions | string = {}): void {
    const given = asOptions(options);
    const isAsync = checkAsync(given);
    if (isHostData(target)) this.#copyWithHost('read', isAsync, target, given);
    else copyBetween<T>(this, target, given, isAsync === false);
  }

  /** Enqueues setting every element to `value`. */
  fill(value: Scalar<T>, ...none: []): void {
    checkNoOptions(none, 'fill');
    const { storage, byteOffset } = this.region;
    const element = scalarBytes(this.dtype, value, 'value');
    if (this.length > 0) storage.fill(this.#device.state.queue, byteOffset, this.length, element);
  }

  /** New memory with the same elements and properties. */
  clone(...none: []): DeviceMemory<T> {
    checkNoOptions(none, 'clone');
    checkNotDisposed(this);
    const { kind } = this.#allocation;
    const allocation = this.#device.state.allocate(
      this.byteLength,
      kind === 'wrapped' ? 'device' : kind,
    );
    return initialized(
      new DeviceMemory(this.#device, allocation, this.dtype, this.length),
      (copy) => copy.copyFrom(this),
    );
  }

  /**
   * Gives up ownership; this memory and its views then count as disposed. Finish the device's work
   * before another library uses it. In OpenCL, the `address` returned is the `cl_mem`.
   */
  detach(): DetachedMemory {
    const { storage } = this.region;
    const allocation = this.#allocation;
    if (this.#isView || allocation.exposure || !storage.detach) {
      const kind = allocation.exposure ? "a pool's" : allocation.kind;
      const obstacle = this.#isView ? 'a view' : `${kind} memory`;
      throw new WarplineError('INVALID_STATE', `This memory cannot be detached: it is ${obstacle}`);
    }
    const owner = storage.detach();
    allocation.detached = true;
    this.#device.state.allocatedBytes -= allocation.countedBytes;
    this.dispose();
    return detachedMemory(storage.native, this.byteLength, () => owner.free());
  }

  /** OCCA's `free`. The memory goes when its last view has, and no work uses it any more. */
  override dispose(): void {
    this.#shared?.[Symbol.dispose]();
    super.dispose();
  }

  #alias<U extends DType>(dtype: U, length: number, byteOffset: number): DeviceMemory<U> {
    this.#allocation.refCount.retain();
    return new DeviceMemory(
      this.#device,
      this.#allocation,
      dtype,
      length,
      this.#offset + byteOffset,
    );
  }

  async #awaitTransfer(
    method: Transfer,
    host: WriteData<T>,
    options: CopyOptions & WaitOptions,
  ): Promise<void> {
    checkOptions(options, 'options', AWAITED_OPTIONS);
    checkSignal(options.signal);
    await startTransfer(this, method, host, options, { signal: options.signal }, true);
    await yieldIfDue();
  }

  #copyWithHost(
    direction: 'read' | 'write',
    isAsync: boolean | undefined,
    host: WriteData<T>,
    options: CopyOptions,
  ): void {
    const { state } = this.#device;
    const method = isAsync && state.mayLeaveRunning ? direction : (`${direction}Sync` as const);
    state.leaveRunning((watch) => startTransfer(this, method, host, options, watch));
  }
}

inspectAs(DeviceMemory, ({ dtype, length, byteOffset, properties, device }) => ({
  dtype,
  length,
  byteOffset: byteOffset || undefined,
  ...Object.fromEntries(Object.entries(properties).filter(([, holds]) => holds)),
  mode: device.mode,
}));

/** Returns new memory once `initialize` has filled it, and disposes it if that fails. */
export function initialized<M extends DeviceMemory>(memory: M, initialize: (memory: M) => void): M {
  try {
    initialize(memory);
    return memory;
  } catch (error) {
    memory.dispose();
    throw error;
  }
}

/** Where a device finds some memory, if it can use it with no copy. */
export function regionOn(state: DeviceState, memory: unknown): Region | undefined {
  if (memory instanceof DeviceMemory && memory.device.state === state) return memory.region;
  return state.engine.borrow?.(memory, false);
}

/** Copies between two memories, of which at least one is an OCCA device's. */
function copyBetween<T extends DType>(
  source: Memory<T>,
  target: Memory<T>,
  options: CopyOptions,
  wait: boolean,
): void {
  const own = (target instanceof DeviceMemory ? target : source) as DeviceMemory<T>;
  const range = checkCopyBetween(source, target, own.dtype, options);
  if (range.length === 0) return;
  const { state } = own.device;
  const from = regionOn(state, source);
  const to = regionOn(state, target);
  if (!from || !to) {
    copyThroughHost(source, target, range);
    return;
  }
  const isOwn = (memory: Memory): boolean =>
    memory instanceof DeviceMemory && memory.device.state === state;
  const other = [source, target].find((memory) => !isOwn(memory));
  // Another device's streams are not ours to order. A read of one element waits for their work.
  other?.readSync({ length: 1 });
  copyRegions(state.queue, from, to, own.dtype, range);
  if (wait || other) state.queue.finishSync();
}
