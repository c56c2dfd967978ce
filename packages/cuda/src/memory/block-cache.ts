import { cleanUp, debug } from '@warpline/core/internal';
import type { WaitableStream } from '../streams/waitable-stream.ts';

const MiB = 2 ** 20;
const SMALLEST_CLASS = 512;
/**
 * Larger blocks are not cached: next to the work done on them, the driver's pool is fast enough.
 */
const LARGEST_CLASS = 32 * MiB;
const MOST_CACHED_BYTES = 256 * MiB;

/** Caching is off when debugging faults: compute-sanitizer must see true sizes and lifetimes. */
const isKept = (byteLength: number): boolean => byteLength <= LARGEST_CLASS && !debug.faults;

/** Rounds a request up to its size class. With eight classes per doubling, under 1/8 is wasted. */
export function sizeClassOf(byteLength: number): number {
  // The arithmetic below has 32 bits.
  if (byteLength > 2 ** 30) return 2 ** 10 * sizeClassOf(Math.ceil(byteLength / 2 ** 10));
  const step = Math.max(SMALLEST_CLASS, (2 ** 28) >>> Math.clz32(byteLength));
  return (byteLength + step - 1) & -step;
}

/** The size of the pool's block for a request. */
export const capacityFor = (byteLength: number): number =>
  isKept(byteLength) ? sizeClassOf(byteLength) : byteLength;

/**
 * Caches freed blocks by stream and size class. A block is reused only on the stream that last used
 * it, where stream order makes that safe without a driver call.
 */
export class BlockCache {
  readonly #byStream = new Map<WaitableStream, Map<number, bigint[]>>();
  readonly #free: (address: bigint, stream: WaitableStream) => void;
  #bytes = 0;
  /** The list that was last used. A loop tends to ask for it again, and is spared the lookups. */
  #last: { stream: WaitableStream; capacity: number; addresses: bigint[] } | undefined;

  constructor(free: (address: bigint, stream: WaitableStream) => void) {
    this.#free = free;
  }

  take(capacity: number, stream: WaitableStream): bigint | undefined {
    const address = this.#find(capacity, stream)?.pop();
    if (address !== undefined) this.#bytes -= capacity;
    return address;
  }

  /** Caches a block, or frees it if it is not cacheable. No stream but `stream` may be using it. */
  put(address: bigint, capacity: number, stream: WaitableStream): void {
    if (!isKept(capacity)) {
      this.#free(address, stream);
      return;
    }
    // Emptying the whole cache also evicts the sizes that the program no longer uses.
    if (this.#bytes + capacity > MOST_CACHED_BYTES) this.freeAll();
    this.#bytes += capacity;
    const addresses = this.#find(capacity, stream);
    if (addresses) addresses.push(address);
    else
      this.#byStream.set(
        stream,
        (this.#byStream.get(stream) ?? new Map()).set(capacity, [address]),
      );
  }

  freeForStream(stream: WaitableStream): void {
    const classes = this.#byStream.get(stream) ?? [];
    this.#byStream.delete(stream);
    this.#last = undefined;
    for (const [capacity, addresses] of classes) {
      this.#bytes -= capacity * addresses.length;
      for (const address of addresses) cleanUp(() => this.#free(address, stream));
    }
  }

  freeAll(): void {
    for (const stream of this.#byStream.keys()) this.freeForStream(stream);
  }

  #find(capacity: number, stream: WaitableStream): bigint[] | undefined {
    const last = this.#last;
    if (last?.stream === stream && last.capacity === capacity) return last.addresses;
    const addresses = this.#byStream.get(stream)?.get(capacity);
    if (addresses) this.#last = { stream, capacity, addresses };
    return addresses;
  }
}
