import { RefCount } from '@warpline/core/internal';
import type { Marker, Queue } from '../engine.ts';

/** Work that can be done in the background, or be finished at once by a caller who cannot wait. */
export interface Job {
  /** Does the work without blocking the event loop. */
  start(): Promise<void>;
  /** Does, or waits for, whatever is left of it. */
  complete(): void;
}

interface Entry {
  readonly job: Job;
  readonly held: readonly RefCount[];
  resolve(): void;
  reject(reason: unknown): void;
}

/** Wraps short synchronous work as a job that runs at most once. */
export function syncJob(work: () => void): Job {
  let outcome: { error?: unknown } | undefined;
  const complete = (): void => {
    if (!outcome) {
      outcome = {};
      try {
        work();
      } catch (error) {
        outcome = { error };
      }
    }
    if ('error' in outcome) throw outcome.error;
  };
  return { start: async () => complete(), complete };
}

class ListMarker implements Marker {
  readonly refCount = new RefCount(() => {});
  readonly #list: WorkList;
  readonly #reached: Promise<void>;
  #milliseconds: number | undefined;

  constructor(list: WorkList) {
    this.#list = list;
    this.#reached = list.add(
      syncJob(() => {
        this.#milliseconds = performance.now();
      }),
      [],
    );
  }

  wait(): Promise<void> {
    return this.#reached;
  }

  waitSync(): void {
    this.#list.completeWhile(() => this.#milliseconds === undefined);
  }

  secondsSince(start: this): number {
    return ((this.#milliseconds as number) - (start.#milliseconds as number)) / 1000;
  }
}

/** Unfinished work that runs in order. All the streams of a CPU device share one. */
export class WorkList {
  readonly #entries: Entry[] = [];
  /** The first failure of work that `inTurn` deferred, which has no promise to reject. */
  #failure: { error: unknown } | undefined;

  get idle(): boolean {
    return this.#entries.length === 0;
  }

  /** `held` is retained until the job has ended. */
  add(job: Job, held: readonly RefCount[]): Promise<void> {
    for (const refCount of held) refCount.retain();
    return new Promise((resolve, reject) => {
      if (this.#entries.push({ job, held, resolve, reject }) === 1) this.#startFirst();
    });
  }

  /** Does `work` now if nothing is ahead of it, and otherwise in its turn. */
  inTurn(work: () => void, held: readonly RefCount[]): void {
    if (this.idle) {
      work();
      return;
    }
    const keepingFailure = (): void => {
      try {
        work();
      } catch (error) {
        this.#failure ??= { error };
      }
    };
    void this.add(syncJob(keepingFailure), held);
  }

  /** Throws, once, where work that `inTurn` put off has failed. */
  reportFailure(): void {
    const failure = this.#failure;
    this.#failure = undefined;
    if (failure) throw failure.error;
  }

  /** Marks the end of the work now in it. */
  mark(): Marker {
    return new ListMarker(this);
  }

  /** Blocks until all work has ended. A job's failure goes to its own promise. */
  completeAll(): void {
    if (!this.idle) this.completeWhile(() => true);
  }

  completeWhile(needed: () => boolean): void {
    const [started] = this.#entries;
    for (let entry = started; entry && needed(); entry = this.#entries[0]) {
      try {
        entry.job.complete();
        entry.resolve();
      } catch (error) {
        entry.reject(error);
      }
      this.#removeFirst();
    }
    if (this.#entries[0] !== started) this.#startFirst();
  }

  #removeFirst(): void {
    for (const refCount of this.#entries.shift()?.held ?? []) refCount.release();
  }

  #startFirst(): void {
    const [entry] = this.#entries;
    if (!entry) return;
    const ended = (settle: () => void): void => {
      if (this.#entries[0] !== entry) return;
      settle();
      this.#removeFirst();
      this.#startFirst();
    };
    entry.job.start().then(
      () => ended(entry.resolve),
      (error) => ended(() => entry.reject(error)),
    );
  }

  /** A stream's view of this list. */
  createQueue(parent: RefCount): Queue {
    return {
      refCount: new RefCount(() => {}, parent),
      finish: () => this.mark().wait(),
      finishSync: () => {
        this.completeAll();
        this.reportFailure();
      },
      reportFailure: () => this.reportFailure(),
      mark: () => this.mark(),
      waitFor() {},
    };
  }
}
