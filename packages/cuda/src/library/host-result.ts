import { CU_MEMHOSTALLOC_DEVICEMAP } from '@warpline/core/raw';
import type { Fence } from '../streams/fence.ts';
import { ResultChecks } from '../streams/result-checks.ts';
import type { LibraryContext } from './context.ts';
import type { LibraryStream } from './stream.ts';

const SLOT_BYTES = 8;
const PAGE_BYTES = 4096;

/** Room for one scalar in page-locked memory, which has the same address on the device. */
interface Slot {
  readonly address: bigint;
  readonly bytes: Uint8Array;
}

const spareSlots = new WeakMap<LibraryContext, Slot[]>();

function newSlots({ state }: LibraryContext): Slot[] {
  const page = state.allocateHostUntilEnd(PAGE_BYTES, CU_MEMHOSTALLOC_DEVICEMAP);
  const buffer = state.backend.view(page, PAGE_BYTES);
  return Array.from({ length: PAGE_BYTES / SLOT_BYTES }, (_, index) => ({
    address: page + BigInt(index * SLOT_BYTES),
    bytes: new Uint8Array(buffer, index * SLOT_BYTES, SLOT_BYTES),
  }));
}

/**
 * Eight bytes that the GPU writes and the host awaits. Given ordinary host memory for a result, a
 * library would block until its stream is done. Read it once, right after `enqueue` has returned.
 * One that is never read stays in use until the context ends, since work may yet write to it.
 */
export class HostResult {
  /** The device pointer to give to the library. */
  readonly address: bigint;
  readonly #context: LibraryContext;
  readonly #spare: Slot[];
  readonly #slot: Slot;

  constructor(context: LibraryContext) {
    const spare = spareSlots.get(context) ?? [];
    spareSlots.set(context, spare);
    if (spare.length === 0) spare.push(...newSlots(context));
    this.#context = context;
    this.#spare = spare;
    this.#slot = spare.pop() as Slot;
    this.address = this.#slot.address;
  }

  /** Sets it to zero at once, for when no work will write it. */
  clear(): void {
    this.#slot.bytes.fill(0);
  }

  /** Copies the result into `target` once the work now in `stream` has ended. */
  async readInto(
    target: ArrayBufferView,
    stream: LibraryStream,
    signal?: AbortSignal,
  ): Promise<void> {
    const { reported } = ResultChecks;
    await this.#copyAfter(stream, target).wait(signal);
    stream.state.context.resultChecks.throwIfReported(reported);
  }

  /** `readInto`, blocking. */
  readIntoSync(target: ArrayBufferView, stream: LibraryStream): void {
    this.#copyAfter(stream, target).waitSync();
    stream.state.context.resultChecks.throwIfReported();
  }

  #copyAfter(stream: LibraryStream, { buffer, byteOffset, byteLength }: ArrayBufferView): Fence {
    const { refCount } = this.#context;
    const fence = stream.state.fence();
    refCount.retain();
    fence.onSettled(() => {
      new Uint8Array(buffer, byteOffset).set(this.#slot.bytes.subarray(0, byteLength));
      this.#spare.push(this.#slot);
      refCount.release();
    });
    return fence;
  }
}
