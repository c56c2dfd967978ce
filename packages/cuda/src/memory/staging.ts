import { alignUp } from '@warpline/core/internal';
import type { ContextState } from '../context-state.ts';
import type { StreamState } from '../streams/stream-state.ts';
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

/**
 * Page-locked slots are made as needed, a slab at a time. They come to at most 116 MiB, and a slab
 * more for a stream that finds them all taken by others.
 */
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

  /** A free slot for a copy, or one that it can wait for without depending on another stream. */
  slotFor(stream: StreamState, byteLength: number, isLinearUpload: boolean): Slot {
    if (isLinearUpload && byteLength <= INLINE.slotBytes) {
      this.#inline ??= this.#newInlineSlots();
      const inline = this.#inline.find(isFree);
      if (inline) return inline;
    }
    const fitting = SIZE_CLASSES.findIndex(({ slotBytes }) => byteLength <= slotBytes);
    const best = fitting < 0 ? SIZE_CLASSES.length - 1 : fitting;
    // A large copy can make do with a smaller slot, in more parts, but not with the smallest.
    const usable = this.#classes.slice(Math.min(best, 1), best + 1).reverse();
    for (const group of usable) {
      const free =
        group.slots.find(isFree) ?? (group.slots.length < group.most && this.#grow(group));
      if (free) return free;
    }
    for (const group of usable) {
      const own = group.slots.filter(({ claimant }) => claimant?.stream === stream);
      if (own.length > 0) return own[group.turn++ % own.length] as Slot;
    }
    const extra = this.#grow(usable.at(-1) as SizeClass);
    if (!extra) throw hostShortage(byteLength);
    return extra;
  }

  #grow({ slots, slotBytes, perSlab }: SizeClass): Slot | undefined {
    const context = this.#context;
    const address = allocatePinned(context, slotBytes * perSlab);
    if (address === undefined) return undefined;
    context.freeHostAtEnd(address);
    const slab = new Uint8Array(context.backend.view(address, slotBytes * perSlab));
    slots.push(...slotsIn(slab, address, slotBytes));
    return slots.at(-perSlab);
  }

  #newInlineSlots(): Slot[] {
    const { backend, raw } = this.#context;
    const { slotBytes, count } = INLINE;
    const padded = new Uint8Array(slotBytes * count + 2 * LARGEST_PAGE_BYTES);
    const slab = padded.subarray(LARGEST_PAGE_BYTES, -LARGEST_PAGE_BYTES);
    // Where an ended Worker had registered the address, the device would read the pages of old.
    this.#context.makeCurrent();
    return slotsIn(slab, backend.addressOf(slab), slotBytes).filter(
      ({ address }) => raw.cuMemHostGetFlags(new Uint32Array(1), address) !== 0,
    );
  }
}
