import { type Answer, type Query, Refusal } from './query.ts';

export const MOST_IN_BATCH = 64;
export const MOST_WAITING = 1024;

/** Answers a batch of queries, in their order. It is given one batch at a time. */
export type SearchBatch = (queries: readonly Query[]) => Promise<Answer[]>;

interface Waiting {
  readonly query: Query;
  resolve(answer: Answer): void;
  reject(error: unknown): void;
}

/**
 * Gathers queries into batches for whichever lane is free. Nothing waits for a batch to fill: the
 * busier the lanes, the larger the batches get.
 */
export class Batcher {
  batches = 0;
  answered = 0;
  readonly #freeLanes: SearchBatch[];
  readonly #waiting: Waiting[] = [];

  constructor(lanes: readonly SearchBatch[]) {
    this.#freeLanes = [...lanes];
  }

  /** Refuses the query if too many are waiting, so that overload costs no memory. */
  async search(query: Query): Promise<Answer> {
    if (this.#waiting.length >= MOST_WAITING) {
      throw new Refusal(503, 'Too many searches are waiting', { 'retry-after': '1' });
    }
    // Queries that arrive in one turn of the event loop share a batch.
    if (this.#waiting.length === 0) setImmediate(() => this.#dispatch());
    return new Promise((resolve, reject) => this.#waiting.push({ query, resolve, reject }));
  }

  #dispatch(): void {
    while (this.#waiting.length > 0) {
      const lane = this.#freeLanes.shift();
      if (!lane) return;
      void this.#run(lane, this.#waiting.splice(0, MOST_IN_BATCH));
    }
  }

  async #run(lane: SearchBatch, batch: readonly Waiting[]): Promise<void> {
    try {
      const answers = await lane(batch.map(({ query }) => query));
      for (const [index, answer] of answers.entries()) batch[index]?.resolve(answer);
      this.batches++;
      this.answered += batch.length;
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
    this.#freeLanes.push(lane);
    this.#dispatch();
  }
}
