import { CUresult } from '@warpline/core/raw';
import type { DriverConnection } from '../driver/connection.ts';
import { faultOf } from '../driver/failures.ts';
import { Completion } from './completion.ts';
import { type Pollable, poller } from './poller.ts';
import type { ResultChecks } from './result-checks.ts';

/** A context in which work is waited for. A wait fails once one of its result checks has. */
export interface FenceContext extends DriverConnection {
  readonly resultChecks: ResultChecks;
}

/** Completes when the device reaches a recorded event. */
export class Fence extends Completion implements Pollable {
  /** Valid until this settles. */
  readonly event: bigint;
  readonly #context: FenceContext;
  readonly #lane: object;
  #failure: { error: unknown } | undefined;

  /**
   * `event` must stay valid until this settles. Fences of one `lane`, such as a stream, complete in
   * order.
   */
  constructor(context: FenceContext, lane: object, event: bigint) {
    super();
    this.#context = context;
    this.#lane = lane;
    this.event = event;
    poller.watch(lane, this);
  }

  /** For the poller. While the device is left to drain, the answer waits. */
  isReached(): boolean {
    return !this.#context.deviceUsers.areWaitsPaused && this.hasPassed();
  }

  hasPassed(): boolean {
    const status = this.#context.raw.cuEventQuery.unchecked(this.event) as number;
    if (status === CUresult.CUDA_ERROR_NOT_READY) return false;
    this.#note('cuEventQuery', status);
    return true;
  }

  /** Whether it is reached and would settle with success. This runs no listener. */
  hasSucceeded(): boolean {
    if (!this.settled && !this.isReached()) return false;
    return !this.#failure && !this.hasFailed && !this.#context.resultChecks.firstFailure();
  }

  complete(): void {
    // A fence is also completed when its stream is abandoned after a fault, so check for one.
    const fault = faultOf(this.#context.device.ordinal);
    if (fault) this.#note('cuEventQuery', fault.status);
    const failedCheck = this.#context.resultChecks.firstFailure();
    this.settle(this.#failure ?? (failedCheck && { error: failedCheck }));
  }

  /** Blocks until this has settled, with success or failure. */
  override blockOnce(): void {
    const status = this.#context.raw.cuEventSynchronize(this.event);
    this.#note('cuEventSynchronize', status);
    // A failure says nothing about the earlier fences, so poll them for their own statuses.
    if (status !== 0) poller.poll();
    poller.completeThrough(this.#lane, this);
  }

  #note(functionName: string, status: number): void {
    if (status !== 0) this.#failure ??= { error: this.#context.failure(functionName, status) };
  }
}
