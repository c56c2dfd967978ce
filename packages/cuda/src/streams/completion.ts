import { checkSignal, onAbort, yieldIfDue } from '@warpline/core/internal';
import { poller } from './poller.ts';

const dueListeners: (() => void)[] = [];

/** Runs listeners in a loop rather than nested, since one completion can end a long chain. */
function notify(listeners: readonly (() => void)[]): void {
  const isOutermost = dueListeners.length === 0;
  for (const listener of listeners) dueListeners.push(listener);
  if (!isOutermost) return;
  try {
    for (const listener of dueListeners) listener();
  } finally {
    dueListeners.length = 0;
  }
}

/** An operation in progress that can be awaited or blocked on. It settles once, like a promise. */
export abstract class Completion {
  #listeners: (() => void)[] | undefined = [];
  #failure: { error: unknown } | undefined;

  get settled(): boolean {
    return this.#listeners === undefined;
  }

  protected get hasFailed(): boolean {
    return this.#failure !== undefined;
  }

  /** Blocks until the operation has advanced, though not necessarily to its end. */
  protected abstract blockOnce(): void;

  /** `listener` must neither throw nor block. It runs at once if this has settled. */
  onSettled(listener: () => void): void {
    if (this.#listeners) this.#listeners.push(listener);
    else listener();
  }

  /** As `onSettled`, for a failure only. */
  onFailed(listener: (error: unknown) => void): void {
    this.onSettled(() => this.#failure && listener(this.#failure.error));
  }

  throwIfFailed(): void {
    if (this.#failure) throw this.#failure.error;
  }

  blockUntilSettled(): void {
    while (!this.settled) this.blockOnce();
  }

  waitSync(): void {
    this.blockUntilSettled();
    this.throwIfFailed();
  }

  /** Keeps Node alive until this settles or `signal` aborts. */
  wait(signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      checkSignal(signal);
      let waiting = true;
      const end = (): void => {
        if (!waiting) return;
        waiting = false;
        poller.endWait();
        stopListening?.();
        if (signal?.aborted) reject(signal.reason);
        else if (this.#failure) reject(this.#failure.error);
        // An allocation polls too, so loops could end each other's waits and starve the event loop.
        else resolve(yieldIfDue());
      };
      poller.beginWait();
      const stopListening = signal && onAbort(signal, end);
      this.onSettled(end);
    });
  }

  protected settle(failure?: { error: unknown }): void {
    const listeners = this.#listeners;
    if (!listeners) return;
    this.#listeners = undefined;
    this.#failure = failure;
    notify(listeners);
  }
}
