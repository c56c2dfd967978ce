import { areFreesPostponed, reclaimDropped } from '../ownership.ts';

/**
 * V8 cannot see device memory, so unreachable arrays could fill a device and starve its other
 * users. This forces a garbage collection when live bytes pass a threshold. The threshold starts at
 * half of the memory and rises with what survives, so a program that leaks nothing pays for few
 * collections.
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
    // While frees are postponed, garbage would be counted as surviving memory.
    if (this.#liveBytes() <= this.#markBytes || areFreesPostponed()) return;
    reclaimDropped();
    const liveBytes = this.#liveBytes();
    this.#markBytes =
      liveBytes + Math.max((this.#totalBytes - liveBytes) / 2, this.#totalBytes / 16);
  }
}
