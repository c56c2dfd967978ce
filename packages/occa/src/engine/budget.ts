import { readFileSync } from 'node:fs';
import { OutOfMemoryError } from '@warpline/core';
import { demandTurn, RefCount, reclaimDropped } from '@warpline/core/internal';

/** The garbage collector is asked to look whenever the total has doubled, from this much on. */
const LEAST_BYTES_TO_COLLECT = 2 ** 30;
/** Measuring the room is slow beside a small allocation, so this much may pass unmeasured. */
const UNMEASURED_BYTES = 8 * 2 ** 20;

/**
 * Counts what this thread holds of one kind of memory. The garbage collector cannot see that, and
 * neither a host that overcommits nor an OpenCL driver refuses an allocation: they fail at its use.
 */
export class Budget {
  readonly #place: string;
  readonly #room: (liveBytes: number) => number;
  #liveBytes = 0;
  #unmeasuredBytes = 0;
  #collectAbove = LEAST_BYTES_TO_COLLECT;

  /** `room` gives what more can be had. */
  constructor(place: string, room: (liveBytes: number) => number) {
    this.#place = place;
    this.#room = room;
  }

  /**
   * Counts `byteLength` until the returned handle is released, or throws an `OutOfMemoryError`.
   * `settle` blocks until the frees that wait for work in flight have happened.
   */
  charge(byteLength: number, settle: () => void, parent?: RefCount): RefCount {
    if (this.#liveBytes > this.#collectAbove) {
      reclaimDropped();
      this.#collectAbove = Math.max(2 * this.#liveBytes, LEAST_BYTES_TO_COLLECT);
    }
    this.#unmeasuredBytes += byteLength;
    if (this.#unmeasuredBytes > UNMEASURED_BYTES) {
      demandTurn();
      const fits = (): boolean => byteLength <= this.#room(this.#liveBytes);
      if (!recovering(settle, fits)) throw this.shortage(byteLength);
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

/** Repeats an attempt that gives nothing, after each way of getting memory back. */
export function recovering<R>(settle: () => void, attempt: () => R): R {
  let result = attempt();
  // A dropped memory's host array becomes garbage with one collection, is found by the next, and is
  // sure to have been freed when a third begins.
  for (const recover of [reclaimDropped, settle, reclaimDropped, reclaimDropped]) {
    if (result) break;
    recover();
    result = attempt();
  }
  return result;
}

/** What Linux can give, swap included. Other systems refuse an allocation rather than kill. */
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

/** What the rest of the process took when there was last little of ours to confuse it with. */
let otherBytes = 0;

function hostRoom(liveBytes: number): number {
  const machine = machineMemory();
  const total = Math.min(machine.total, process.constrainedMemory() || Infinity);
  const resident = process.memoryUsage.rss();
  otherBytes = liveBytes <= 2 * UNMEASURED_BYTES ? resident : Math.min(otherBytes, resident);
  // The system counts only the pages that have been touched, and `liveBytes` the others too.
  const used = Math.max(otherBytes + liveBytes, resident);
  return Math.min(machine.available, total - used) - Math.min(total / 16, MOST_RESERVED_BYTES);
}

/** The machine's memory, within the limit of the process's container. */
export const hostBudget = new Budget('on the host', hostRoom);
