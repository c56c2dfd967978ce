import { readFileSync } from 'node:fs';
import { OutOfMemoryError } from '@warpline/core';
import { RefCount, reclaimDropped, requestYield } from '@warpline/core/internal';

/** A garbage collection is forced whenever the total has doubled, from this size on. */
const LEAST_BYTES_TO_COLLECT = 2 ** 30;
/** Measuring free memory is slow, so this much may be allocated between measurements. */
const UNMEASURED_BYTES = 8 * 2 ** 20;

/**
 * Counts this thread's use of one kind of memory. The garbage collector cannot see that memory, and
 * an overcommitting host or an OpenCL driver accepts any allocation and fails only on first use.
 */
export class Budget {
  readonly #place: string;
  readonly #room: (liveBytes: number) => number;
  #liveBytes = 0;
  #unmeasuredBytes = 0;
  #collectAbove = LEAST_BYTES_TO_COLLECT;

  /** `room` returns how many more bytes can be allocated. */
  constructor(place: string, room: (liveBytes: number) => number) {
    this.#place = place;
    this.#room = room;
  }

  /**
   * Counts `byteLength` until the returned `RefCount` is released, or throws an `OutOfMemoryError`.
   * `flushFrees` must block until the frees that wait for work in flight have run.
   */
  charge(byteLength: number, flushFrees: () => void, parent?: RefCount): RefCount {
    if (this.#liveBytes > this.#collectAbove) {
      reclaimDropped();
      this.#collectAbove = Math.max(2 * this.#liveBytes, LEAST_BYTES_TO_COLLECT);
    }
    this.#unmeasuredBytes += byteLength;
    if (this.#unmeasuredBytes > UNMEASURED_BYTES) {
      requestYield();
      const fits = (): boolean => byteLength <= this.#room(this.#liveBytes);
      if (!recovering(flushFrees, fits)) throw this.shortage(byteLength);
      this.#unmeasuredBytes = 0;
    }
    this.#liveBytes += byteLength;
    return new RefCount(() => {
      this.#liveBytes -= byteLength;
    }, parent);
  }

  shortage(requestedBytes: number): OutOfMemoryError {
    const liveBytes = this.#liveBytes;
    const room = this.#room(liveBytes);
    const freeBytes = Number.isFinite(room) ? Math.max(Math.floor(room), 0) : 0;
    return new OutOfMemoryError(this.#place, { requestedBytes, freeBytes, liveBytes });
  }
}

/** Calls `attempt`, and retries a falsy result after each step of reclaiming memory. */
export function recovering<R>(flushFrees: () => void, attempt: () => R): R {
  let result = attempt();
  // Three collections are needed: the first makes a dropped memory's host array unreachable, the
  // second collects it, and it is certain to have been freed only when the third begins.
  for (const recover of [reclaimDropped, flushFrees, reclaimDropped, reclaimDropped]) {
    if (result) break;
    recover();
    result = attempt();
  }
  return result;
}

/**
 * Total and available memory on Linux, with swap. Other systems refuse an allocation rather than
 * kill the process, so they count as unlimited.
 */
function machineMemory(): { total: number; available: number } {
  try {
    const text = readFileSync('/proc/meminfo', 'latin1');
    const bytes = (name: string): number =>
      1024 * Number(new RegExp(`^${name}: *(\\d+) kB`, 'm').exec(text)?.[1] ?? Infinity);
    return {
      total: bytes('MemTotal') + bytes('SwapTotal'),
      available: bytes('MemAvailable') + bytes('SwapFree'),
    };
  } catch {
    return { total: Infinity, available: Infinity };
  }
}

/** Left for the rest of the program, which must be able to handle the error. */
const MOST_RESERVED_BYTES = 256 * 2 ** 20;

/** An estimate of the process's other memory: its RSS when this budget was last almost empty. */
let otherBytes = 0;

function hostRoom(liveBytes: number): number {
  const machine = machineMemory();
  const total = Math.min(machine.total, process.constrainedMemory() || Infinity);
  const resident = process.memoryUsage.rss();
  otherBytes = liveBytes <= 2 * UNMEASURED_BYTES ? resident : Math.min(otherBytes, resident);
  // RSS counts only the pages that have been touched, while `liveBytes` counts all of them.
  const used = Math.max(otherBytes + liveBytes, resident);
  return Math.min(machine.available, total - used) - Math.min(total / 16, MOST_RESERVED_BYTES);
}

/** The machine's memory, within the limit of the process's container. */
export const hostBudget = new Budget('on the host', hostRoom);
