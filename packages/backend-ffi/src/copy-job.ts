import { type BoundFunction, bind } from './bind.ts';
import { koffi } from './koffi.ts';
import { uninterrupted } from './stop-gate.ts';

const PIECE_BYTES = 64 * 1024;
/**
 * How long a helper spins for the next copy, since waking costs about as much as copying a piece.
 */
const SPIN_MS = 0.3;

/** Indices of the counters, each in its own cache line, and the byte offset of the copy's range. */
const UNCLAIMED = 0;
const UNFINISHED = 16;
const CALLS = 32;
const RANGE_OFFSET = 192;

function bindMemcpy(): BoundFunction {
  const library = koffi().load(process.platform === 'win32' ? 'msvcrt.dll' : null);
  const signature = { parameters: ['u64', 'u64', 'u64'], result: 'void' } as const;
  return bind(koffi().address(library.symbol('memcpy')), signature);
}

/** One copy at a time, in shared memory, from which any number of threads take pieces. */
export class CopyJob {
  readonly memory: SharedArrayBuffer;
  readonly #counters: Int32Array;
  /** The target, the source and the size. Addresses in user space are safe integers. */
  readonly #range: Float64Array;
  readonly #memcpy = uninterrupted(bindMemcpy);

  constructor(memory = new SharedArrayBuffer(RANGE_OFFSET + 24)) {
    this.memory = memory;
    this.#counters = new Int32Array(memory);
    this.#range = new Float64Array(memory, RANGE_OFFSET);
  }

  /** Copies, sharing pieces with any helpers. No thread touches the memory after this returns. */
  lead(target: bigint, source: bigint, byteLength: number): void {
    const counters = this.#counters;
    const pieces = Math.ceil(byteLength / PIECE_BYTES);
    this.#range.set([Number(target), Number(source), byteLength]);
    Atomics.store(counters, UNFINISHED, pieces);
    Atomics.store(counters, UNCLAIMED, pieces);
    Atomics.add(counters, CALLS, 1);
    this.#wakeIfWorthwhile();
    this.#copyPieces();
    const patience = performance.now() + SPIN_MS;
    for (let left = 1; left > 0; left = Atomics.load(counters, UNFINISHED)) {
      if (performance.now() > patience) Atomics.wait(counters, UNFINISHED, left, 0.05);
    }
  }

  /** Takes part in every copy, until none has come for `idleMs`. */
  help(idleMs: number): void {
    const counters = this.#counters;
    for (;;) {
      const calls = Atomics.load(counters, CALLS);
      this.#copyPieces();
      const bedtime = performance.now() + SPIN_MS;
      while (Atomics.load(counters, CALLS) === calls && performance.now() < bedtime);
      const outcome = Atomics.wait(counters, CALLS, calls, idleMs);
      if (outcome === 'timed-out') return;
      if (outcome === 'ok') this.#wakeIfWorthwhile();
    }
  }

  /** Each thread wakes two more, so that the leader does not pay for all. */
  #wakeIfWorthwhile(): void {
    if (Atomics.load(this.#counters, UNCLAIMED) > 2) Atomics.notify(this.#counters, CALLS, 2);
  }

  #copyPieces(): void {
    for (;;) {
      const left = Atomics.sub(this.#counters, UNCLAIMED, 1);
      if (left <= 0) return;
      const [target = 0, source = 0, size = 0] = this.#range;
      const offset = (Math.ceil(size / PIECE_BYTES) - left) * PIECE_BYTES;
      this.#memcpy(target + offset, source + offset, Math.min(PIECE_BYTES, size - offset));
      Atomics.sub(this.#counters, UNFINISHED, 1);
    }
  }
}
