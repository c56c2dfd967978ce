import { ArgumentError, type WaitOptions } from '@warpline/core';
import {
  checkNotDisposed,
  describe,
  inspectAs,
  RefCount,
  Resource,
  yieldAfterSpin,
} from '@warpline/core/internal';
import { backlog } from '../driver/backlog.ts';
import type { Context } from '../owners.ts';
import { beginWait, checkNotCapturing } from './capture.ts';
import { Event } from './event.ts';
import { poller } from './poller.ts';
import { ResultChecks } from './result-checks.ts';
import type { StreamState } from './stream-state.ts';

declare module '../owners.ts' {
  interface Owners {
    stream: Stream;
  }
}

/** Where work is enqueued. */
export interface StreamOptions {
  /** By default, the context's current stream. */
  readonly stream?: Stream | undefined;
}

/** Options of `createStream`. */
export interface CreateStreamOptions {
  /** Lower numbers run first; see `streamPriorities`. By default 0. */
  readonly priority?: number | undefined;
  /**
   * With `false`, only events order its work with that of other streams. Host copies, and the first
   * contents of an array, are still ordered.
   */
  readonly ordered?: boolean | undefined;
}

/** A queue of GPU work that runs in order. Disposing it lets the work in it finish. */
export class Stream extends Resource {
  /** The context that made it. */
  readonly context: Context;
  /** Lower numbers run first. */
  readonly priority: number;
  /** Whether its work waits for conflicting work of other streams by itself. */
  readonly ordered: boolean;
  readonly #state: StreamState;

  /** @internal */
  constructor(context: Context, state: StreamState, priority: number) {
    super(state === state.context.defaultStream ? RefCount.none : state.refCount);
    this.context = context;
    this.priority = priority;
    this.ordered = state.ordering.timeline.isOrdered;
    this.#state = state;
  }

  /** A context's default stream is disposed with the context, and not before. */
  override get disposed(): boolean {
    return this.#state === this.#state.context.defaultStream
      ? this.context.disposed
      : super.disposed;
  }

  /** @internal */
  get state(): StreamState {
    checkNotDisposed(this);
    return this.#state;
  }

  /** The driver's `CUstream`. */
  get handle(): bigint {
    return backlog.expose(this.state.native);
  }

  /** Whether all work enqueued so far has ended. */
  query(): boolean {
    checkNotCapturing('Querying a stream');
    const { state } = this;
    // A caller who asks in a loop gives the poller no turn to move them on.
    if (state.pendingTransfers.size > 0 || backlog.isActive) poller.poll();
    if (state.isBusy() || state.pendingTransfers.size > 0) return false;
    state.noteIdle();
    state.context.resultChecks.throwIfFailed();
    state.context.resultChecks.throwIfReported();
    return true;
  }

  /** Makes later work in this stream wait for the event's latest record. The host does not wait. */
  wait(event: Event): void {
    if (!(event instanceof Event)) throw new ArgumentError('event', 'an Event', describe(event));
    event.makeWait(this.state);
  }

  /** Resolves when the work enqueued so far has ended. */
  async synchronize(options: WaitOptions = {}): Promise<void> {
    const { state } = this;
    const signal = beginWait(options);
    const { reported } = ResultChecks;
    const rest = state.finishesSoon() ? yieldAfterSpin() : state.awaitEnd(signal);
    if (rest) await rest;
    state.context.resultChecks.throwIfReported(reported);
  }

  /** `synchronize`, blocking. */
  synchronizeSync(): void {
    checkNotCapturing('Waiting');
    const { state } = this;
    state.synchronizeSync();
    state.context.resultChecks.throwIfReported();
  }
}

inspectAs(Stream, ({ priority, context }) => ({ priority, device: context.device.ordinal }));
