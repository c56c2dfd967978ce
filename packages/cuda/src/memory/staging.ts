import { alignUp } from '@warpline/core/internal';
import type { ContextState } from '../context-state.ts';
import { allocatePinned, hostShortage } from './host-memory.ts';
import type { Transfer } from './transfer.ts';

/** Memory of our own through which one transfer at a time passes. */
export interface Slot {
  readonly address: bigint;
  readonly bytes: Uint8Array;
  /** The last transfer to have claimed it, until that has settled. */
  claimant: Transfer | undefined;
}

const KiB = 2 ** 10;
const MiB = 2 ** 20;

/** Page-locked slots are made as needed, a slab at a time. Together they come to at most 116 MiB. */
const SIZE_CLASSES = [
  { slotBytes: 16 * KiB, perSlab: 16, most: 256 },
  { slotBytes: 512 * KiB, perSlab: 2, most: 32 },
  { slotBytes: 4 * MiB, perSlab: 1, most: 6 },
  { slotBytes: 24 * MiB, perSlab: 1, most: 3 },
] as const;

/**
 * A small upload from memory that is not page-locked travels inside the driver's commands, which
 * is quicker. Those have little room, so only a few such uploads may be in flight.
 */
const INLINE = { slotBytes: 16 * KiB, count: 8 } as const;
/** Keeps a registered neighbour from sharing a page with those slots. */
const LARGEST_PAGE_BYTES = 64 * KiB;

/** Below this, more calls would cost more than overlapping them gains. */
const LARGEST_WHOLE_BYTES = 2 * MiB;
const PAGE_BYTES = 4 * KiB;

/** The size of a copy's parts. It is at most 8 MiB, so that the event loop soon has its turn. */
export function partSize({ bytes }: Slot, byteLength: number): number {
  // One part is being filled or emptied, one crosses the bus, and one is ready between them.
  if (byteLength > bytes.length) return Math.floor(bytes.length / 3 / PAGE_BYTES) * PAGE_BYTES;
  return byteLength <= LARGEST_WHOLE_BYTES ? bytes.length : alignUp(byteLength / 4, PAGE_BYTES);
}

function slotsIn(bytes: Uint8Array, address: bigint, slotBytes: number): Slot[] {
  return Array.from({ length: bytes.length / slotBytes }, (_, index) => ({
    address: address + BigInt(index * slotBytes),
    bytes: bytes.subarray(index * slotBytes, (index + 1) * slotBytes),
    claimant: undefined,
  }));
}

const isFree = ({ claimant }: Slot): boolean => !claimant;

type SizeClass = (typeof SIZE_CLASSES)[number] & { readonly slots: Slot[]; turn: number };

/** The staging memory of a context, for copies to and from ordinary arrays. */
export class Staging {
  readonly #context: ContextState;
  readonly #classes: SizeClass[] = SIZE_CLASSES.map((size) => ({ ...size, slots: [], turn: 0 }));
  #inline: Slot[] | undefined;

  constructor(context: ContextState) {
    this.#context = context;
  }

  /** A free slot for a copy. Where all are taken, the one whose turn it is. */
  slotFor(byteLength: number, isLinearUpload: boolean): Slot {
    if (isLinearUpload && byteLength <= INLINE.slotBytes) {
      this.#inline ??= this.#newInlineSlots();
      const inline = this.#inline.find(isFree);
      if (inline) return inline;
    }
    const classes = this.#classes;
    const fitting = classes.findIndex(({ slotBytes }) => byteLength <= slotBytes);
    const best = fitting < 0 ? classes.length - 1 : fitting;
    // Smaller parts are better than waiting for a slot that is held up on another stream.
    for (let index = best; index >= Math.min(best, 1); index--) {
      const free = this.#freeSlotOf(classes[index] as SizeClass);
      if (free) return free;
    }
    const group = classes.findLast(({ slots }, index) => index <= best && slots.length > 0);
    if (!group) throw hostShortage(byteLength);
    return group.slots[group.turn++ % group.slots.length] as Slot;
  }

  #freeSlotOf({ slots, slotBytes, perSlab, most }: SizeClass): Slot | undefined {
    const free = slots.find(isFree);
    if (free || slots.length === most) return free;
    const context = this.#context;
    const address = allocatePinned(context, slotBytes * perSlab);
    if (address === undefined) return undefined;
    context.freeHostAtEnd(address);
    const slab = new Uint8Array(context.backend.view(address, slotBytes * perSlab));
    slots.push(...slotsIn(slab, address, slotBytes));
    return slots.at(-perSlab);
  }

  #newInlineSlots(): Slot[] {
    const { slotBytes, count } = INLINE;
    const padded = new Uint8Array(slotBytes * count + 2 * LARGEST_PAGE_BYTES);
    const slab = padded.subarray(LARGEST_PAGE_BYTES, -LARGEST_PAGE_BYTES);
    return slotsIn(slab, this.#context.backend.addressOf(slab), slotBytes);
  }
}
