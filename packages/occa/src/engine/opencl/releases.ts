import { setTimeout } from 'node:timers';
import { cleanUp } from '@warpline/core/internal';
import type { OpenClEvent } from './event.ts';
import type { OpenCl } from './library.ts';

/** A queue whose work a release waits for. */
interface WatchedQueue {
  readonly native: bigint;
  /** Marks the end of what has been enqueued. The caller releases it. */
  event(): OpenClEvent;
}

interface Release {
  readonly event: OpenClEvent;
  run(): void;
}

const SWEEP_MS = 8;

/** Whether the event's work has ended. Failed work counts, since it no longer uses its memory. */
function hasEnded(event: OpenClEvent, block: boolean): boolean {
  try {
    if (block) event.waitSync();
    return event.isReached();
  } catch {
    return true;
  }
}

/**
 * Defers releases until enqueued work has ended, because some drivers would block in them until
 * then.
 */
export class Releases {
  readonly #context: OpenCl;
  /**
   * Pending releases by queue. A queue's events complete in order, so polling stops at the first
   * pending.
   */
  readonly #waiting = new Map<WatchedQueue, Release[]>();
  #timer: NodeJS.Timeout | undefined;

  constructor(context: OpenCl) {
    this.#context = context;
  }

  after(queue: WatchedQueue, run: () => void): void {
    let event: OpenClEvent;
    try {
      event = queue.event();
    } catch {
      // With no way to watch the work, waiting for it is better than a leak.
      this.#context.raw.clFinish(queue.native);
      run();
      return;
    }
    const releases = this.#waiting.get(queue) ?? [];
    releases.push({ event, run });
    this.#waiting.set(queue, releases);
    this.#schedule();
  }

  /** Runs those whose work has ended; with `block`, all of them. */
  sweep(block = false): void {
    for (const [queue, releases] of this.#waiting) {
      const pending = releases.findIndex(({ event }) => !hasEnded(event, block));
      if (pending < 0) this.#waiting.delete(queue);
      for (const { event, run } of releases.splice(0, pending < 0 ? releases.length : pending)) {
        cleanUp(run);
        event.refCount.release();
      }
    }
  }

  #schedule(): void {
    if (this.#timer || this.#waiting.size === 0) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      this.sweep();
      this.#schedule();
    }, SWEEP_MS).unref();
  }
}
