/** libc's, with addresses as numbers. Those in user space are safe integers. */
export type Memcpy = (target: number, source: number, byteLength: number) => void;

/** Indices of the counters, each in its own cache line, and the byte offset of the copy's range. */
const UNCLAIMED = 0;
const UNFINISHED = 16;
const RANGE_OFFSET = 128;

/** How much shared memory a job takes. */
export const JOB_BYTES = 192;
/** How long a thread spins before it sleeps, since waking costs about as much as copying a piece. */
export const SPIN_SECONDS = 0.3e-3;

/** One copy at a time, in shared memory, from which any number of threads take pieces. */
export class CopyJob {
  readonly #counters: Int32Array;
  /** The target, the source, the size and that of a piece. */
  readonly #range: Float64Array;
  readonly #memcpy: Memcpy;

  constructor(memory: SharedArrayBuffer, byteOffset: number, memcpy: Memcpy) {
    this.#counters = new Int32Array(memory, byteOffset);
    this.#range = new Float64Array(memory, byteOffset + RANGE_OFFSET);
    this.#memcpy = memcpy;
  }

  /** How many pieces are left to take. It may be negative. */
  get unclaimed(): number {
    return Atomics.load(this.#counters, UNCLAIMED);
  }

  /** The last copy must have been finished. */
  start(target: bigint, source: bigint, byteLength: number): void {
    // A small copy has small pieces, so that every thread gets some.
    const pieceBytes = byteLength < 2 ** 21 ? 2 ** 15 : 2 ** 17;
    const pieces = Math.ceil(byteLength / pieceBytes);
    const range = this.#range;
    range[0] = Number(target);
    range[1] = Number(source);
    range[2] = byteLength;
    range[3] = pieceBytes;
    Atomics.store(this.#counters, UNFINISHED, pieces);
    Atomics.store(this.#counters, UNCLAIMED, pieces);
  }

  /** Takes part, and waits for the others. No thread touches the memory after this returns. */
  finish(): void {
    const counters = this.#counters;
    if (Atomics.load(counters, UNFINISHED) === 0) return;
    this.copyPieces();
    const patience = process.uptime() + SPIN_SECONDS;
    while (Atomics.load(counters, UNFINISHED) > 0) {
      if (process.uptime() > patience)
        Atomics.wait(counters, UNFINISHED, counters[UNFINISHED] || 1, 0.05);
    }
  }

  copyPieces(): void {
    const range = this.#range;
    for (;;) {
      const left = Atomics.sub(this.#counters, UNCLAIMED, 1);
      if (left <= 0) return;
      const size = range[2] as number;
      const pieceBytes = range[3] as number;
      const offset = (Math.ceil(size / pieceBytes) - left) * pieceBytes;
      const length = Math.min(pieceBytes, size - offset);
      this.#memcpy((range[0] as number) + offset, (range[1] as number) + offset, length);
      Atomics.sub(this.#counters, UNFINISHED, 1);
    }
  }
}
