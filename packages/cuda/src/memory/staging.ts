import type { ContextState } from '../context-state.ts';
import { allocatePinned, hostShortage } from './host-memory.ts';
import type { Transfer } from './transfer.ts';

/** Page-locked memory through which one transfer at a time passes. */
export interface Slot {
  readonly address: bigint;
  readonly bytes: Uint8Array;
  /** The last transfer to have claimed it, until that has settled. */
  claimant: Transfer | undefined;
}

const KiB = 2 ** 10;
const MiB = 2 ** 20;

/** Slots are made as needed, a slab at a time. Together they come to at most 84 MiB. */
const SIZE_CLASSES = [
  { slotBytes: 16 * KiB, perSlab: 16, most: 256 },
  { slotBytes: 512 * KiB, perSlab: 2, most: 32 },
  { slotBytes: Number(process.env.X_SLOT ?? 8 * MiB), perSlab: 1, most: 8 },
] as const;

/** The most that moves at once. A part takes about one short turn of the event loop. */
const PART_BYTES = Number(process.env.X_PART ?? 4 * MiB);

/** The size of a copy's parts. A slot holds two or more, unless the copy is one part. */
export function partSize(slot: Slot, byteLength: number): number {
  return byteLength > PART_BYTES ? PART_BYTES : slot.bytes.length;
}

/** The page-locked memory of a context, for copies to and from ordinary arrays. */
export class Staging {
  readonly #context: ContextState;
  readonly #classes = SIZE_CLASSES.map((size) => ({ ...size, slots: [] as Slot[], turn: 0 }));

  constructor(context: ContextState) {
    this.#context = context;
  }

  /** A free slot for a copy of this size. Where all are taken, the one whose turn it is. */
  slotFor(byteLength: number): Slot {
    const group = this.#classes.find(
      ({ slotBytes }, index) => byteLength <= slotBytes || index === SIZE_CLASSES.length - 1,
    ) as (typeof SIZE_CLASSES)[number] & { slots: Slot[]; turn: number };
    const { slots, slotBytes, perSlab, most } = group;
    const free = slots.find(({ claimant }) => !claimant);
    if (free) return free;
    const added = slots.length < most ? this.#newSlab(slotBytes, perSlab) : [];
    slots.push(...added);
    const slot = added[0] ?? slots[group.turn++ % slots.length];
    if (!slot) throw hostShortage(slotBytes * perSlab);
    return slot;
  }

  #newSlab(slotBytes: number, count: number): Slot[] {
    const context = this.#context;
    const address = allocatePinned(context, slotBytes * count);
    if (address === undefined) return [];
    context.freeHostAtEnd(address);
    const buffer = context.backend.view(address, slotBytes * count);
    return Array.from({ length: count }, (_, index) => ({
      address: address + BigInt(index * slotBytes),
      bytes: new Uint8Array(buffer, index * slotBytes, slotBytes),
      claimant: undefined,
    }));
  }
}
