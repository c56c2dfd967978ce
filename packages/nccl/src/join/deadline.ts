import { setTimeout as sleep } from 'node:timers/promises';
import { WarplineError } from '@warpline/core';

/** The time that joining may take, and the user's way to end it sooner. Dispose it afterwards. */
export class Deadline implements Disposable {
  /** What is being waited for, to end the sentence of the time-out's error. */
  awaited = 'NCCL to start';
  readonly #controller = new AbortController();
  readonly #timer: NodeJS.Timeout;
  readonly #userSignal: AbortSignal | undefined;
  readonly #onUserAbort = (): void => this.cancel(this.#userSignal?.reason);

  constructor(milliseconds: number, signal?: AbortSignal) {
    this.#timer = setTimeout(() => {
      const problem = `Joining gave up after ${milliseconds} ms of waiting for ${this.awaited}.`;
      this.cancel(new WarplineError('COMMUNICATION_FAILED', problem));
    }, milliseconds);
    this.#userSignal = signal;
    signal?.addEventListener('abort', this.#onUserAbort);
  }

  /** Makes all waits reject with `reason`, unless they have one already. */
  cancel(reason: unknown): void {
    this.#controller.abort(reason);
  }

  throwIfOver(): void {
    this.#controller.signal.throwIfAborted();
  }

  /** A pause between two tries. */
  async pause(milliseconds: number): Promise<void> {
    await sleep(milliseconds);
    this.throwIfOver();
  }

  /** `value`, unless it comes too late. */
  race<T>(value: T | PromiseLike<T>): Promise<T> {
    const { signal } = this.#controller;
    return new Promise((resolve, reject) => {
      Promise.resolve(value).then(resolve, reject);
      signal.throwIfAborted();
      signal.addEventListener('abort', () => reject(signal.reason));
    });
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
    this.#userSignal?.removeEventListener('abort', this.#onUserAbort);
  }
}
