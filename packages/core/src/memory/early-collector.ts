import { areFreesPostponed, reclaimDropped } from '../ownership.ts';

/**
 * V8 cannot see a device's memory, and would let dropped arrays fill it, to the cost of whatever
 * shares it. This collects garbage at a mark, which starts at half and moves up with what proves to
 * be in use, so a program that drops nothing is collected for only a few times.
 */
export class EarlyCollector {
  readonly #totalBytes: number;
  readonly #liveBytes: () => number;
  #markBytes: number;

  constructor(totalBytes: number, liveBytes: () => number) {
    this.#totalBytes = totalBytes;
    this.#liveBytes = liveBytes;
    this.#markBytes = totalBytes / 2;
  }

  /** Call before taking more memory. */
  collectIfDue(): void {
    // While frees are put off, garbage would pass for memory in use.
    if (this.#liveBytes() <= this.#markBytes || areFreesPostponed()) return;
    reclaimDropped();
    const liveBytes = this.#liveBytes();
    this.#markBytes =
      liveBytes + Math.max((this.#totalBytes - liveBytes) / 2, this.#totalBytes / 16);
  }
}
