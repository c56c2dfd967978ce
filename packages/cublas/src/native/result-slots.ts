import { CU_MEMHOSTALLOC_DEVICEMAP } from '@warpline/core/raw';
import type { ContextState } from '@warpline/cuda/internal';

const SLOT_BYTES = 8;
const PAGE_BYTES = 4096;

/** Room for one scalar in page-locked memory, which has the same address on the device. */
export interface ResultSlot {
  readonly address: bigint;
  readonly bytes: Uint8Array;
}

/**
 * Where the GPU writes a result that the host awaits. Given ordinary host memory for it, cuBLAS
 * would block until the stream is done. Slots are valid for as long as the context is held.
 */
export class ResultSlots {
  readonly #context: ContextState;
  readonly #spare: ResultSlot[] = [];

  constructor(context: ContextState) {
    this.#context = context;
  }

  borrow(): ResultSlot {
    if (this.#spare.length === 0) this.#addPage();
    return this.#spare.pop() as ResultSlot;
  }

  /** Call only once no work can write to the slot. */
  giveBack(slot: ResultSlot): void {
    this.#spare.push(slot);
  }

  #addPage(): void {
    const context = this.#context;
    const page = context.allocateHostUntilEnd(PAGE_BYTES, CU_MEMHOSTALLOC_DEVICEMAP);
    const buffer = context.backend.view(page, PAGE_BYTES);
    for (let offset = 0; offset < PAGE_BYTES; offset += SLOT_BYTES) {
      const bytes = new Uint8Array(buffer, offset, SLOT_BYTES);
      this.#spare.push({ address: page + BigInt(offset), bytes });
    }
  }
}
