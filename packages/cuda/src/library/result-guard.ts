import type { ResultCheck } from '../streams/result-checks.ts';
import { streamsWithFailedChecks } from '../streams/stream-state.ts';
import type { HeldWork } from './group.ts';

/**
 * Fails waits for a reason that the driver does not know of. It reports a kernel that its library
 * has aborted as a success, for example.
 */
export class ResultGuard {
  readonly #cell: ResultCheck;

  /** `check` gives the error, if there is one. Every wait calls it, so it must be quick and not throw. */
  constructor(check: () => Error | undefined) {
    this.#cell = { check };
  }

  /** Guards the contexts of the work's stream and arrays, and any that goes on to use their results. */
  cover(work: HeldWork): void {
    for (const checks of work.resultChecks) checks.add(this.#cell);
  }

  /** Ends it at once, for when `check` can no longer fail. */
  cancel(): void {
    this.#cell.check = undefined;
  }

  /** Ends it after a failure, once the work that the failure affects has ended. Never rejects. */
  async dismiss(): Promise<void> {
    await Promise.allSettled(streamsWithFailedChecks().map((stream) => stream.awaitEnd(undefined)));
    this.cancel();
  }
}
