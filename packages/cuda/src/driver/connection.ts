import type { Backend, NativeCall, NativeError, NativeResult, RunCalls } from '@warpline/core';
import {
  checkStatuses,
  DeviceUsers,
  type HandleOwner,
  type RefCount,
} from '@warpline/core/internal';
import type { Device } from '../device.ts';
import { backlog, withContents } from './backlog.ts';
import { type Driver, type RawDriver, rawDriver } from './driver.ts';
import { driverFailure, type FailureDetails } from './failures.ts';
import { orderedDriver } from './ordered-driver.ts';
import { DriverRegistry } from './registry.ts';

/** A call on a background thread. */
export interface BackgroundCall {
  readonly status: Promise<number>;
  /** Tells of its end to a caller that does not let the event loop turn. */
  hasEnded(): boolean;
  /** For such a caller, once it has ended. */
  statusNow(): number;
}

/** Calls that go round another on its thread, such as to read a library's last error. */
export interface Surroundings {
  /** Made just before it. */
  readonly before?: NativeCall;
  /** Made just after it. */
  readonly after?: NativeCall;
}

/** Makes driver calls in one context. It knows nothing of that context's streams or memory. */
export abstract class DriverConnection implements HandleOwner {
  readonly device: Device;
  /** The primary `CUcontext`. */
  readonly native: bigint;
  /** Keeps the context alive. Each object that is made in it holds this. */
  abstract readonly refCount: RefCount;
  readonly registry: DriverRegistry = new DriverRegistry(this);
  readonly deviceUsers: DeviceUsers;
  backend!: Backend;
  /** The driver with statuses unchecked, and with no context made current. */
  raw!: RawDriver;
  /** The same, for calls that overtake those in the backlog. */
  direct!: RawDriver;
  #checked!: Driver;
  #checkedDirect!: Driver;

  constructor(backend: Backend, device: Device, native: bigint) {
    this.device = device;
    this.native = native;
    this.deviceUsers = DeviceUsers.of(backend, device.ordinal);
    this.useBackend(backend);
  }

  /** Has the user's next wait fail with `error`, for which the caller is gone. */
  protected abstract reportLater(error: Error): void;

  /** The driver, with this context current. Use it at once: other code may switch contexts. */
  get cu(): Driver {
    this.makeCurrent();
    return this.#checked;
  }

  get scope(): NonNullable<HandleOwner['scope']> {
    return { enter: this.raw.cuCtxSetCurrent, handle: this.native };
  }

  makeCurrent(): void {
    const status = this.raw.cuCtxSetCurrent.unchecked(this.native);
    if (status !== 0) throw this.failure('cuCtxSetCurrent', status as number);
  }

  useBackend(backend: Backend): void {
    this.direct = rawDriver(backend);
    this.backend = backend;
    this.raw = orderedDriver(this.direct, (...call) => this.callLater(...call));
    const failure = (name: string, status: number): Error => this.failure(name, status);
    this.#checked = checkStatuses(this.raw, failure);
    this.#checkedDirect = checkStatuses(this.direct, failure);
  }

  failure(functionName: string, status: number, details?: FailureDetails): NativeError {
    return driverFailure(functionName, status, { ...details, ordinal: this.device.ordinal });
  }

  /**
   * Runs `step` with this context current: at once, or else in its turn in the backlog, where a throw
   * fails the user's next wait. `handles` has the streams and events that it names, and `buffers` what it
   * reads that later calls overwrite. It may use no driver but the one that it is given.
   */
  inOrder(
    step: (cu: Driver) => void,
    handles: readonly unknown[] = [],
    buffers?: readonly ArrayBufferLike[],
  ): void {
    if (!backlog.isActive) {
      this.makeCurrent();
      step(this.#checkedDirect);
      return;
    }
    const later = buffers ? withContents(buffers, step) : step;
    const { owner } = backlog;
    backlog.add(() => {
      try {
        this.whileCurrent(() => later(this.#checkedDirect));
      } catch (thrown) {
        const error = thrown as Error;
        if (owner) return owner.fail(error);
        backlog.lastFailure = { error, position: backlog.made };
        this.reportLater(error);
      }
    }, handles);
  }

  /** As `inOrder`, for a step that enqueues work. That of a capture which has failed is dropped, or it might run. */
  workInOrder(
    step: (cu: Driver) => void,
    handles: readonly unknown[],
    buffers?: readonly ArrayBufferLike[],
  ): void {
    const isAbandoned = backlog.owner?.abandoning?.(handles);
    this.inOrder(isAbandoned ? (cu) => isAbandoned() || step(cu) : step, handles, buffers);
  }

  /** As those two, for a call of `direct` that gives its status. */
  callLater(
    name: string,
    call: () => NativeResult,
    handles: readonly unknown[],
    buffers?: readonly ArrayBufferLike[],
  ): void {
    const step = (): void => {
      const status = call();
      if (status !== 0) throw this.failure(name, status as number);
    };
    // Even a capture that has failed must have its streams joined back.
    if (name.includes('Event')) this.inOrder(step, handles);
    else this.workInOrder(step, handles, buffers);
  }

  /** For a step that may come between other code's choice of a context and its call. */
  whileCurrent<R>(step: () => R): R {
    const previous = new BigUint64Array(1);
    this.direct.cuCtxGetCurrent(previous);
    this.direct.cuCtxSetCurrent(this.native);
    try {
      return step();
    } finally {
      this.direct.cuCtxSetCurrent(previous[0] as bigint);
    }
  }

  /** Starts a slow call on a background thread, in this context, which must outlast it. */
  startInBackground(
    call: NativeCall,
    { before, after }: Surroundings = {},
    run: RunCalls = (calls) => this.backend.run(calls),
  ): BackgroundCall {
    const { backend, direct } = this;
    const ended = new Int32Array(new ArrayBuffer(4));
    const result = new Int32Array(new SharedArrayBuffer(4));
    const first = [direct.cuCtxSetCurrent.prepare(this.native), ...(before ? [before] : [])];
    // The version is never 0, so it serves as the mark.
    const mark = direct.cuDriverGetVersion.prepare(backend.addressOf(ended));
    const status = run([...first, { ...call, status: result }, ...(after ? [after] : []), mark])
      // The status of cuCtxSetCurrent is ignored: whatever `call` created must reach the caller.
      .then((results) => Atomics.store(result, 0, results[first.length] as number))
      .finally(() => ended.fill(1));
    const hasEnded = (): boolean => Atomics.load(ended, 0) !== 0;
    return { status, hasEnded, statusNow: () => Atomics.load(result, 0) };
  }
}
