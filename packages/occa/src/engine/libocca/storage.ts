import type { Storage } from '../engine.ts';
import { OrderedStorage, type Place } from '../ordered/storage.ts';
import type { LiboccaContext } from './context.ts';

/** A libocca device that can allocate. */
export interface StorageContext extends LiboccaContext {
  /** Allocates temporary device memory for one copy. */
  allocateTemporary(byteLength: number): LiboccaStorage;
}

/** A copy between overlapping ranges goes through a temporary buffer of at most this size. */
const SPARE_BYTES = 16 * 2 ** 20;
/** As much as stays in a processor's cache. */
const HOST_FILL_RUN_BYTES = 2 ** 16;

const distance = (one: bigint, other: bigint): bigint => (one > other ? one - other : other - one);

/** An `occa::memory`. libocca leaves overlapping copies undefined, so it is never given one. */
export class LiboccaStorage extends OrderedStorage {
  /** The shim's object. */
  readonly memory: bigint;
  readonly #context: StorageContext;

  constructor(context: StorageContext, memory: bigint, place: Place) {
    super(context, place);
    this.memory = memory;
    this.#context = context;
  }

  protected readNow(byteOffset: number, target: ArrayBufferView): void {
    const { shim, stream } = this.#context;
    stream.finishSync();
    const spare = this.#overlaps(byteOffset, target)
      ? new Uint8Array(target.byteLength)
      : undefined;
    shim.call('read', this.memory, byteOffset, spare ?? target, target.byteLength);
    if (spare) new Uint8Array(target.buffer, target.byteOffset, spare.length).set(spare);
  }

  protected writeNow(byteOffset: number, data: ArrayBufferView): void {
    const { shim, stream } = this.#context;
    stream.finishSync();
    const source = this.#overlaps(byteOffset, data)
      ? Uint8Array.from(new Uint8Array(data.buffer, data.byteOffset, data.byteLength))
      : data;
    shim.call('write', this.memory, byteOffset, source, data.byteLength);
  }

  protected copyNow(to: number, source: Storage, from: number, byteLength: number): void {
    const other = source as LiboccaStorage;
    const isComparable = this.address !== undefined || this.native === other.native;
    const [target, origin] = [this.native + BigInt(to), other.native + BigInt(from)];
    if (!isComparable || distance(target, origin) >= byteLength) {
      this.#copyApart(to, other, from, byteLength);
      return;
    }
    const spare = this.#context.allocateTemporary(Math.min(byteLength, SPARE_BYTES));
    try {
      for (let done = 0; done < byteLength; done += SPARE_BYTES) {
        const size = Math.min(byteLength - done, SPARE_BYTES);
        const at = target > origin ? byteLength - done - size : done;
        spare.#copyApart(0, other, from + at, size);
        this.#copyApart(to + at, spare, 0, size);
      }
    } finally {
      spare.refCount.release();
    }
  }

  protected override fillNow(byteOffset: number, byteLength: number, element: Uint8Array): void {
    const run = this.#context.traits.onHost ? HOST_FILL_RUN_BYTES : undefined;
    super.fillNow(byteOffset, byteLength, element, run);
  }

  #copyApart(to: number, source: LiboccaStorage, from: number, byteLength: number): void {
    const { shim, stream, traits } = this.#context;
    // Between two host-visible buffers libocca copies at once, without waiting for the stream.
    if (this.host && source.host) stream.finishSync();
    if (!traits.onHost) stream.noteWork();
    shim.call('copy', this.memory, to, source.memory, from, byteLength);
  }

  #overlaps(byteOffset: number, view: ArrayBufferView): boolean {
    const { backend, traits } = this.#context;
    if (!traits.onHost) return this.host?.buffer === view.buffer;
    return distance(this.native + BigInt(byteOffset), backend.addressOf(view)) < view.byteLength;
  }
}
