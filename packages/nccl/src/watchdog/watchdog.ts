import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Backend } from '@warpline/core';
import { findNccl } from '../native/library.ts';
import type { Reply, Request, WatchdogSetup, WatchRequest } from './messages.ts';

/** A communicator that the watchdog is monitoring. */
export interface Watched {
  /**
   * Resolves once NCCL has destroyed or aborted the communicator, on request or after a failure.
   */
  readonly closed: Promise<void>;
  /** Destroys the communicator if it is healthy and idle, and aborts it otherwise. */
  close(): void;
}

let started: Promise<Watchdog> | undefined;

/**
 * A thread that aborts communicators which fail or make no progress. It cannot be a timer: a stuck
 * collective blocks the owner's thread in `readSync`, and in any launch once the queue is full.
 */
export class Watchdog {
  readonly #worker: Worker;
  readonly #onClosed = new Map<Reply, () => void>();
  #keys = 0;

  private constructor(worker: Worker) {
    this.#worker = worker;
    worker.on('message', (key: Reply) => {
      this.#onClosed.get(key)?.();
      this.#onClosed.delete(key);
    });
    worker.unref();
  }

  /** This thread's one watchdog, which does not keep Node alive. A failure is not remembered. */
  static start(backend: Backend): Promise<Watchdog> {
    started ??= Watchdog.#start(backend).catch((error: unknown) => {
      started = undefined;
      throw error;
    });
    return started;
  }

  static async #start(backend: Backend): Promise<Watchdog> {
    const workerData: WatchdogSetup = {
      backend: backend.name === 'napi' || backend.name === 'ffi' ? backend.name : undefined,
      libraryPath: findNccl(backend).path,
    };
    // The parent's flags, such as --input-type or a loader, need not suit a worker.
    const worker = new Worker(new URL('./thread.js', import.meta.url), {
      workerData,
      execArgv: [],
    });
    await once(worker, 'message');
    return new Watchdog(worker);
  }

  watch(request: Omit<WatchRequest, 'kind' | 'key'>): Watched {
    const key = this.#keys++;
    this.#send({ kind: 'watch', key, ...request });
    return {
      closed: new Promise((resolve) => this.#onClosed.set(key, resolve)),
      close: () => this.#send({ kind: 'close', key }),
    };
  }

  #send(request: Request): void {
    this.#worker.postMessage(request);
  }
}
