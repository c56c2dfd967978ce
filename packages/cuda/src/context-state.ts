import { type Backend, type NativeError, WarplineError } from '@warpline/core';
import {
  type CleanupEntry,
  cleanUp,
  cleanUpEndedWorkers,
  inWorker,
  RefCount,
  stopEndedWorkers,
} from '@warpline/core/internal';
import { CUevent_flags } from '@warpline/core/raw';
import type { Device } from './device.ts';
import { backlog } from './driver/backlog.ts';
import { type BackgroundCall, DriverConnection } from './driver/connection.ts';
import { faultOf } from './driver/failures.ts';
import { Allocator } from './memory/allocator.ts';
import type { Block } from './memory/block.ts';
import { tryPinnedBlock } from './memory/foreign-memory.ts';
import { Spares } from './memory/spares.ts';
import { Staging } from './memory/staging.ts';
import { capturing } from './streams/capture.ts';
import { afterWork, type DeferredFrees, type IdleFreeOptions } from './streams/deferred-frees.ts';
import { IdleQueue } from './streams/idle-queue.ts';
import { poller } from './streams/poller.ts';
import { ResultChecks } from './streams/result-checks.ts';
import { StreamState } from './streams/stream-state.ts';
import type { WaitableStream } from './streams/waitable-stream.ts';

/**
 * What a `Context` and all its children share. It lasts until the last of them is released.
 * A part that needs less than all of it takes a `DriverConnection`, or an interface of its own.
 */
export class ContextState extends DriverConnection implements DeferredFrees {
  /** Held by the `Context` and by each child. */
  readonly refCount: RefCount;
  readonly defaultStream: StreamState;
  readonly allocator: Allocator;
  readonly staging: Staging;
  readonly spares: Spares;
  /** Callbacks that free what libraries have cached. They run when memory is short. */
  readonly reclaimers = new Set<() => void>();
  readonly resultChecks: ResultChecks = new ResultChecks();
  /** Its streams that have not been destroyed. */
  readonly streams: Set<StreamState> = new Set();
  /** Set once all its objects are gone. Resolves when the primary context has been released. */
  ended: Promise<unknown> | undefined;
  /** Keeps the native objects alive: until `refCount` is zero and all deferred frees have run. */
  readonly #resources = new RefCount(() => this.#destroy());
  readonly #events: bigint[] = [];
  readonly #spareEvents: bigint[] = [];
  readonly #hostMemory: bigint[] = [];
  readonly #finalizers: (() => void)[] = [];
  readonly #primaryContext: CleanupEntry;
  /** Whether the user's `Context` has gone, so that only its children keep this. */
  #isDisposed = false;
  #sideStream: StreamState | undefined;
  #freeingStream: StreamState | undefined;

  /** Takes over one retain of the device's primary context. */
  constructor(backend: Backend, device: Device, primaryContext: CleanupEntry) {
    super(backend, device, primaryContext.handle);
    this.#primaryContext = primaryContext;
    this.deviceUsers.countContext(1);
    this.refCount = new RefCount(() => {}, this.#resources);
    this.spares = new Spares(this);
    this.reclaimers.add(() => this.spares.trim());
    this.atEnd(() => this.spares.freeAll());
    try {
      this.defaultStream = StreamState.ownedBy(this, 'default');
      this.allocator = new Allocator(this);
      this.staging = new Staging(this);
    } catch (error) {
      this.refCount.release();
      throw error;
    } finally {
      this.#resources.release();
    }
  }

  /** The whole context behind the part of it that a stream or a block sees. It is for libraries. */
  static of(connection: DriverConnection): ContextState {
    if (connection instanceof ContextState) return connection;
    throw new WarplineError('INVALID_STATE', 'This connection belongs to no context');
  }

  /** For the user's `Context`. It takes over the count with which `refCount` starts. */
  userReference(): RefCount {
    return new RefCount(() => {
      this.#isDisposed = true;
      this.refCount.release();
    });
  }

  /** For allocations that must not enter a capture, or wait for the user's streams. */
  get sideStream(): StreamState {
    this.#sideStream ??= StreamState.ownedBy(this, 'internal');
    return this.#sideStream;
  }

  /** For frees that wait for several streams, and must hold up none. */
  get freeingStream(): StreamState {
    this.#freeingStream ??= StreamState.ownedBy(this, 'internal');
    return this.#freeingStream;
  }

  /** The stream that allocates for `stream`. Inside a capture that is the side stream, which is not recorded. */
  homeFor<S extends WaitableStream>(stream: S): S | StreamState {
    return capturing.current ? this.sideStream : stream;
  }

  /** The device's first fault. If none is recorded yet, a stream is queried to find out. */
  findFault(): NativeError | undefined {
    const { ordinal } = this.device;
    const stream = [...this.streams].find(({ isCapturing }) => !isCapturing);
    try {
      if (!faultOf(ordinal)) stream?.isBusy();
    } catch {
      // Creating the error has already recorded the fault: see `driverFailure`.
    }
    return faultOf(ordinal);
  }

  /** Lends an event without timing. It goes back through `returnEvent`. */
  borrowEvent(): bigint {
    return this.#spareEvents.pop() ?? this.createEvent();
  }

  /** A new event without timing, which lasts as long as the context. */
  createEvent(): bigint {
    const event = this.registry.create('cuEventDestroy_v2', (out) =>
      this.cu.cuEventCreate(out, CUevent_flags.CU_EVENT_DISABLE_TIMING),
    );
    this.#events.push(event);
    return event;
  }

  returnEvent(event: bigint): void {
    this.#spareEvents.push(event);
  }

  afterWork(streams: readonly WaitableStream[], action: () => void): void {
    afterWork(streams, action, this.#resources);
  }

  whenIdle(action: () => void, options: IdleFreeOptions = {}): void {
    const { users = [], byteLength, isUrgent = false } = options;
    // What waits may be all that keeps a disposed context, and with that most of the device's memory.
    const isUrgentNow = (): boolean => isUrgent || this.#isDisposed;
    const { ordinal } = this.device;
    const pending = new RefCount(action, this.#resources);
    const run = (): undefined => void pending.release();
    afterWork(
      users.filter(({ context }) => context.device.ordinal !== ordinal),
      () => IdleQueue.of(ordinal).add({ context: this, run, byteLength, isUrgent: isUrgentNow }),
    );
  }

  whileIdle(
    start: () => number | BackgroundCall,
    allowsBriefWork = false,
    patienceMs?: number,
  ): Promise<number> {
    const hold = this.refCount.retain();
    return new Promise<number>((resolve, reject) => {
      const run = (): BackgroundCall | undefined => {
        try {
          const result = start();
          resolve(typeof result === 'number' ? result : result.status);
          return typeof result === 'number' ? undefined : result;
        } catch (error) {
          return void reject(error);
        }
      };
      IdleQueue.of(this.device.ordinal).add({
        context: this,
        run,
        isAwaited: true,
        allowsBriefWork,
        patienceMs,
      });
    }).finally(() => hold.release());
  }

  /** Has what ended Workers have left released, without a wait for the device. */
  releaseEndedWorkers(): void {
    if (stopEndedWorkers(this.backend))
      this.whenIdle(() => cleanUpEndedWorkers(this.backend), { isUrgent: true });
  }

  protected reportLater(error: Error): void {
    this.resultChecks.report(error);
  }

  pollDeferredFrees(): void {
    if (!capturing.current) poller.poll();
  }

  tryPinnedBlock(byteLength: number): Block | undefined {
    return tryPinnedBlock(this, byteLength);
  }

  /** Frees page-locked memory when the context ends. `address` must have come from `registry`. */
  freeHostAtEnd(address: bigint): void {
    this.#hostMemory.push(address);
  }

  /** New page-locked memory, which is freed together with the context. */
  allocateHostUntilEnd(byteLength: number, flags: number): bigint {
    const address = this.registry.create('cuMemFreeHost', (out) =>
      this.cu.cuMemHostAlloc(out, byteLength, flags),
    );
    this.freeHostAtEnd(address);
    return address;
  }

  /** Has `action` run just before the context is released, the last registered first. */
  atEnd(action: () => void): void {
    this.#finalizers.unshift(action);
  }

  /** In several steps, between which the event loop may turn. */
  #destroy(): void {
    const { registry } = this;
    const queue = IdleQueue.of(this.device.ordinal);
    const add = (step: () => void): unknown =>
      queue.add({ context: this, run: () => void step(), isUrgent: () => true });
    this.spares.trim();
    add(() => this.#finalizers.forEach(cleanUp));
    for (const address of this.#hostMemory) add(() => registry.release('cuMemFreeHost', address));
    add(() => {
      for (const event of this.#events) cleanUp(() => registry.release('cuEventDestroy_v2', event));
      this.deviceUsers.countContext(-1);
      // Some of the releases so far may be in the backlog.
      this.ended = new Promise((resolve) =>
        backlog.add(() => resolve(this.#releasePrimaryContext())),
      );
    });
  }

  /** In the background, since the last release destroys the context. */
  async #releasePrimaryContext(): Promise<void> {
    const release = this.direct.cuDevicePrimaryCtxRelease_v2;
    // A Worker could end before a background thread had begun the call.
    if (inWorker()) this.#primaryContext.release(release.unchecked, this.device.handle);
    else await this.backend.run([release.prepare(this.device.handle)]).catch(() => {});
  }
}
