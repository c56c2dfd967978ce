import { cleanUp, debug } from '@warpline/core/internal';
import type { StreamState } from '../streams/stream-state.ts';

const MiB = 2 ** 20;
const SMALLEST_CLASS = 512;
/** Beside the work on anything larger, the driver's own pool is quick enough. */
const LARGEST_CLASS = 32 * MiB;
const MOST_CACHED_BYTES = 256 * MiB;

/** Tools such as compute-sanitizer must see each array's true size and life. */
const isKept = (byteLength: number): boolean => byteLength <= LARGEST_CLASS && !debug.faults;

/** What is set aside for an array. There are eight classes to a doubling, so under 1/8 is wasted. */
export function capacityFor(byteLength: number): number {
  if (!isKept(byteLength)) return byteLength;
  const step = Math.max(SMALLEST_CLASS, (2 ** 28) >>> Math.clz32(byteLength));
  return (byteLength + step - 1) & -step;
}

/**
 * Freed memory that has not gone back to the driver. It is handed out again only on the one stream
 * that last used it, whose order makes that safe without a call to the driver.
 */
export class BlockCache {
  readonly #byStream = new Map<StreamState, Map<number, bigint[]>>();
  readonly #free: (address: bigint, stream: StreamState) => void;
  #bytes = 0;

  constructor(free: (address: bigint, stream: StreamState) => void) {
    this.#free = free;
  }

  take(capacity: number, stream: StreamState): bigint | undefined {
    const address = this.#byStream.get(stream)?.get(capacity)?.pop();
    if (address !== undefined) this.#bytes -= capacity;
    return address;
  }

  /** Keeps or frees memory that no other stream may touch. */
  put(address: bigint, capacity: number, stream: StreamState): void {
    if (!isKept(capacity)) {
      this.#free(address, stream);
      return;
    }
    // Starting afresh is what drops the sizes that the program no longer asks for.
    if (this.#bytes + capacity > MOST_CACHED_BYTES) this.freeAll();
    this.#bytes += capacity;
    const classes = this.#byStream.get(stream);
    const addresses = classes?.get(capacity);
    if (addresses) addresses.push(address);
    else this.#byStream.set(stream, (classes ?? new Map()).set(capacity, [address]));
  }

  freeThoseOf(stream: StreamState): void {
    const classes = this.#byStream.get(stream) ?? [];
    this.#byStream.delete(stream);
    for (const [capacity, addresses] of classes) {
      this.#bytes -= capacity * addresses.length;
      for (const address of addresses) cleanUp(() => this.#free(address, stream));
    }
  }

  freeAll(): void {
    for (const stream of this.#byStream.keys()) this.freeThoseOf(stream);
  }
}
