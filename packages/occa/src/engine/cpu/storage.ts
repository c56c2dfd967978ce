import type { Storage } from '../engine.ts';
import { libcOf } from '../libc.ts';
import { type OrderedContext, OrderedStorage, type Place } from '../ordered/storage.ts';

/** As much as stays in the processor's cache. */
const FILL_RUN_BYTES = 2 ** 16;

/** Memory of this process. */
export class CpuStorage extends OrderedStorage {
  readonly #context: OrderedContext;

  constructor(context: OrderedContext, place: Omit<Place, 'native'> & { address: bigint }) {
    super(context, { ...place, native: place.address });
    this.#context = context;
  }

  protected readNow(byteOffset: number, target: ArrayBufferView): void {
    this.#libc.memmove(target, this.native + BigInt(byteOffset), target.byteLength);
  }

  protected writeNow(byteOffset: number, data: ArrayBufferView): void {
    this.#libc.memmove(this.native + BigInt(byteOffset), data, data.byteLength);
  }

  protected copyNow(to: number, source: Storage, from: number, byteLength: number): void {
    this.#libc.memmove(this.native + BigInt(to), source.native + BigInt(from), byteLength);
  }

  protected override fillNow(byteOffset: number, byteLength: number, element: Uint8Array): void {
    const [byte = 0] = element;
    if (element.every((each) => each === byte)) {
      this.#libc.memset(this.native + BigInt(byteOffset), byte, byteLength);
    } else super.fillNow(byteOffset, byteLength, element, FILL_RUN_BYTES);
  }

  get #libc(): ReturnType<typeof libcOf> {
    return libcOf(this.#context.backend);
  }
}
