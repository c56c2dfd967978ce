import type { CopyHooks, Copying, Queue } from './engine/engine.ts';

/** A copy made with `async`, which the next `finish` of its stream waits for. */
export interface UnfinishedCopy {
  /** The one whose `finish` waits for it: the default one, if its stream has been disposed. */
  queue: Queue;
  /** The one that it went into, which it holds until it has ended. */
  origin: Queue | undefined;
  /** Never rejects. */
  settled?: Promise<void>;
  /** Blocks until it has ended, where `origin` may not do that. */
  block?: () => void;
  failure?: { error: unknown };
}

/** A copy's promises take a few kilobytes, and cannot settle while the program does not yield. */
const MOST_UNSETTLED = 4096;

function markEnded(copy: UnfinishedCopy): void {
  copy.origin?.refCount.release();
  copy.origin = undefined;
}

/** The copies of a device that nobody awaits. A failed one stays until a `finish` has thrown it. */
export class UnfinishedCopies {
  readonly #copies = new Set<UnfinishedCopy>();
  #unsettled = 0;

  get isFull(): boolean {
    return this.#unsettled >= MOST_UNSETTLED;
  }

  /** Runs `start`, and keeps the copy that it leaves running in `queue`, if any. */
  add(queue: Queue, start: (watch: CopyHooks) => Copying): void {
    const copy: UnfinishedCopy = { queue, origin: undefined };
    const onFailure = (error: unknown): void => {
      if (copy.failure) return;
      copy.failure = { error };
      // It may fail after a blocking finish has let it go. What `start` throws is the caller's.
      if (copy.settled) this.#copies.add(copy);
    };
    const onStart = (block: () => void): void => {
      copy.block = block;
    };
    const running = start({ onFailure, onStart });
    if (!running) return;
    queue.refCount.retain();
    copy.origin = queue;
    this.#copies.add(copy);
    this.#unsettled++;
    copy.settled = running.catch(onFailure).then(() => {
      this.#unsettled--;
      markEnded(copy);
      if (!copy.failure) this.#copies.delete(copy);
    });
  }

  in(queues: readonly Queue[]): UnfinishedCopy[] {
    return [...this.#copies].filter(({ queue }) => queues.includes(queue));
  }

  /** Forgets copies that have ended, and throws the first failure among them. */
  conclude(ended: readonly UnfinishedCopy[]): void {
    for (const copy of ended) {
      markEnded(copy);
      this.#copies.delete(copy);
    }
    const failure = ended.find((copy) => copy.failure)?.failure;
    if (failure) throw failure.error;
  }
}
