import {
  type Backend,
  type NativeCall,
  type NativeError,
  type RunCalls,
  WarplineError,
} from '@warpline/core';
import { FactoryMade, keepCaptureLocks, RefCount } from '@warpline/core/internal';
import { CU_MEMHOSTALLOC_PORTABLE } from '@warpline/core/raw';
import { prepareNvrtc } from '../compile/nvrtc.ts';
import { Context } from '../context.ts';
import type { ContextState } from '../context-state.ts';
import type { Device } from '../device.ts';
import { backlog } from '../driver/backlog.ts';
import type { Surroundings } from '../driver/connection.ts';
import type { Driver } from '../driver/driver.ts';
import { faultOf } from '../driver/failures.ts';
import { type ProfilerRange, startStep } from '../profiling/ranges.ts';
import { capturing } from '../streams/capture.ts';
import { isIdle } from '../streams/issued-work.ts';
import { FIRST_USE_PATIENCE_MS, FirstUses, roughKindOf } from './first-uses.ts';
import { greenContextOf } from './green-context.ts';

const contexts = new WeakMap<ContextState, LibraryContext>();

function citing(fault: NativeError): WarplineError {
  const message = `The device faulted earlier: ${fault.message}`;
  return new WarplineError('DEVICE_FAULT', message, { cause: fault });
}

/**
 * A context as a library sees it. It stays usable while its `refCount` is held, even after the user
 * has disposed the `Context`.
 */
export class LibraryContext extends FactoryMade {
  /** The GPU. */
  readonly device: Device;
  /** The `CUcontext`. */
  readonly native: bigint;
  /** Make it the parent of whatever the library keeps in this context. */
  readonly refCount: RefCount;
  /** @internal */
  readonly state: ContextState;
  readonly #firstUses = new FirstUses();

  /** @internal */
  constructor(state: ContextState) {
    super();
    this.device = state.device;
    this.native = state.native;
    this.refCount = state.refCount;
    this.state = state;
  }

  /** The same object at each call. It does not retain the context. */
  static of(context: Context): LibraryContext {
    return LibraryContext.over(context.state);
  }

  /** @internal */
  static over(state: ContextState): LibraryContext {
    let context = contexts.get(state);
    if (!context) {
      context = new LibraryContext(state);
      contexts.set(state, context);
    }
    return context;
  }

  /** The current backend. The user may swap it, so do not keep it. */
  get backend(): Backend {
    return this.state.backend;
  }

  /** The driver's functions, which throw on failure, with this context current. Use them at once. */
  get driver(): Driver {
    return this.state.cu;
  }

  /** A `Context` of the library's own, which the user cannot dispose. The caller disposes it. */
  open(): Context {
    return new Context(this.state, this.refCount.retain());
  }

  /** Makes the context current on this thread, unless its device is known to have faulted. */
  makeCurrent(): void {
    this.checkNoKnownFault();
    this.state.makeCurrent();
  }

  /** As `makeCurrent`, before calls that the kit does not see. It enqueues all that is held back, which may block. */
  enter(): void {
    backlog.flush();
    this.makeCurrent();
  }

  /** Whether calls are being held back, so that `enter` might block. */
  get isHoldingBack(): boolean {
    return backlog.isActive;
  }

  /** Whether this is the first time that the context is asked about a kind of call. */
  isFirstUse(kind: string | number): boolean {
    return this.#firstUses.note(kind);
  }

  /** Makes one slow call on a background thread, with the context current, and gives its status. */
  async runInBackground(call: NativeCall): Promise<number> {
    this.refCount.retain();
    try {
      return await this.state.startInBackground(call).status;
    } finally {
      this.refCount.release();
    }
  }

  /**
   * As `runInBackground`, for a call that enqueues work. It follows the calls that are held back. The
   * first with such sizes and modes begins when the device is idle.
   */
  async runEnqueuing(call: NativeCall): Promise<number> {
    const hold = this.refCount.retain();
    try {
      if (backlog.isActive) await backlog.passed();
      const key = roughKindOf(Number(BigInt.asIntN(32, call.address)), call.args);
      if (!this.isFirstUse(key)) return await this.runInBackground(call);
      return await this.state.whileIdle(
        () => this.state.startInBackground(call),
        true,
        FIRST_USE_PATIENCE_MS,
      );
    } finally {
      hold.release();
    }
  }

  /**
   * As `runInBackground`, for a call in which the driver waits for the whole device, as it does where a
   * handle is created. It begins when the device is idle.
   */
  runWhileIdle(call: NativeCall, surroundings?: Surroundings): Promise<number> {
    return this.state.whileIdle(() => this.state.startInBackground(call, surroundings), true);
  }

  /** As `runWhileIdle`, for a call that synchronizes the context. It spoils no capture. */
  async runSynchronizing(call: NativeCall): Promise<number> {
    const { state } = this;
    const green = await greenContextOf(state);
    return state.whileIdle(() => {
      const enter = state.direct.cuCtxSetCurrent.prepare;
      const inGreen = green ? { before: enter(green), after: enter(state.native) } : undefined;
      const started = state.startInBackground(call, inGreen);
      if (!inGreen) keepCaptureLocks(started.status, started.hasEnded);
      return started;
    });
  }

  /** Lends a background thread, on which the context is current, to a series of slow calls. */
  withThread<R>(work: (run: RunCalls) => Promise<R>): Promise<R> {
    const { state } = this;
    return state.backend.withThread(async (run) => {
      // A batch of its own, so that after a failure `work` does not run in some other context.
      const [status] = await run([state.raw.cuCtxSetCurrent.prepare(state.native)]);
      if (status !== 0) throw state.failure('cuCtxSetCurrent', status as number);
      return work(run);
    });
  }

  /** The error for a fault of the device, if it has had one. It may ask the driver. */
  findFault(): WarplineError | undefined {
    const fault = this.state.findFault();
    return fault && citing(fault);
  }

  /** Throws where the device is known to have faulted. It makes no native call. */
  checkNoKnownFault(): void {
    const fault = faultOf(this.device.ordinal);
    if (fault) throw citing(fault);
  }

  /** Has `destroy` run just before the context is released, the last registered first. */
  atEnd(destroy: () => void): void {
    this.state.atEnd(destroy);
  }

  /** Whether this thread has no work for the device, and no capture open. Other threads may have. */
  get isIdle(): boolean {
    return !capturing.current && backlog.made >= backlog.lastCall && isIdle(this.device.ordinal);
  }

  /**
   * Runs `destroy` once the device is idle, and holds `parent` until then. It is for calls that wait
   * for the whole device, as any that unloads code does, and would otherwise stall the event loop.
   * A device that is never idle is drained once many have piled up, or soon with `isUrgent`.
   */
  whenIdle(
    destroy: () => void,
    parent?: RefCount,
    options?: { readonly isUrgent?: boolean | undefined },
  ): void {
    const pending = new RefCount(destroy, parent);
    this.state.whenIdle(() => pending.release(), { isUrgent: options?.isUrgent });
  }

  /** Has `reclaim` free what the library caches when memory is short. The result unsubscribes. */
  onMemoryShortage(reclaim: () => void): () => void {
    const { reclaimers } = this.state;
    reclaimers.add(reclaim);
    return () => void reclaimers.delete(reclaim);
  }

  /** The address of new page-locked memory. It lasts as long as the context, so reuse it. */
  allocatePinned(byteLength: number): bigint {
    return this.state.allocateHostUntilEnd(byteLength, CU_MEMHOSTALLOC_PORTABLE);
  }

  /** A `CUevent` without timing. It lasts as long as the context, so reuse it. */
  createEvent(): bigint {
    return this.state.createEvent();
  }

  /** Call it before the library compiles with NVRTC, which would take over SIGINT and SIGTERM. */
  prepareNvrtc(): void {
    prepareNvrtc(this.backend);
  }

  /** Shows a slow step of the library in a profiler, until the result is disposed. */
  startStep(name: string): ProfilerRange {
    return startStep(this.backend, name);
  }
}

/**
 * Makes one value, such as a library's handle, for each context on first use. A failure is not
 * remembered. The caller holds the context until the promise settles.
 */
export function perContext<H>(
  create: (context: LibraryContext) => Promise<H>,
): (context: LibraryContext) => Promise<H> {
  const made = new WeakMap<LibraryContext, Promise<H>>();
  return (context) => {
    let value = made.get(context);
    if (!value) {
      value = create(context);
      made.set(context, value);
      value.catch(() => made.delete(context));
    }
    return value;
  };
}
