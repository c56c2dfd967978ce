import { CUresult } from '@warpline/core/raw';
import type { ContextState } from '../context-state.ts';
import { faultOf } from '../driver/failures.ts';
import { Completion } from './completion.ts';
import { type Pollable, poller } from './poller.ts';

/** The moment at which the device reaches a recorded event. */
export class Fence extends Completion implements Pollable {
  /** Valid until this settles. */
  readonly event: bigint;
  readonly #context: ContextState;
  readonly #lane: object;
  #failure: { error: unknown } | undefined;

  /** `event` must stay valid until this settles. Fences of one `lane` are reached in order. */
  constructor(context: ContextState, lane: object, event: bigint) {
    super();
    this.#context = context;
    this.#lane = lane;
    this.event = event;
    poller.watch(lane, this);
  }

  isReached(): boolean {
    const status = this.#context.raw.cuEventQuery.unchecked(this.event) as number;
    if (status === CUresult.CUDA_ERROR_NOT_READY) return false;
    this.#note('cuEventQuery', status);
    return true;
  }

  complete(): void {
    // A fence also completes when its stream is given up, as it is after a fault.
    const fault = faultOf(this.#context.device.ordinal);
    if (fault) this.#note('cuEventQuery', fault.status);
    const failedCheck = this.#context.resultChecks.firstFailure();
    this.settle(this.#failure ?? (failedCheck && { error: failedCheck }));
  }

  /** Blocks until this has settled, whether well or badly. */
  override blockOnce(): void {
    const status = this.#context.raw.cuEventSynchronize(this.event);
    this.#note('cuEventSynchronize', status);
    // After a failure nothing is known of the earlier fences, so each is asked.
    if (status !== 0) poller.poll();
    poller.completeThrough(this.#lane, this);
  }

  #note(functionName: string, status: number): void {
    if (status !== 0) this.#failure ??= { error: this.#context.failure(functionName, status) };
  }
}
