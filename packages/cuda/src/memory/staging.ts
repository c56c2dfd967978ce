import { alignUp } from '@warpline/core/internal';
import type { DriverConnection } from '../driver/connection.ts';
import type { PendingTransfer } from '../streams/pending-transfer.ts';
import type { WaitableStream } from '../streams/waitable-stream.ts';
import { allocatePinned, hostShortage } from './driver-allocation.ts';

/** A staging buffer, used by one transfer at a time. */
export interface Slot {
  readonly address: bigint;
  readonly bytes: Uint8Array;
  /**
   * The last transfer queued for this slot, until that transfer ends. Undefined if the slot is
   * free.
   */
  lastTransfer: PendingTransfer | undefined;
}

interface StagingContext extends DriverConnection {
  /** Frees page-locked memory when the context ends. */
  freeHostAtEnd(address: bigint): void;
}

const KiB = 2 ** 10;
const MiB = 2 ** 20;

/**
 * Page-locked slots are allocated on demand, a slab at a time, up to 100 MiB beside the bounce slot.
 * A stream that finds every slot in use by other streams gets one more slab.
 */
const SIZE_CLASSES = [
  { slotBytes: 16 * KiB, perSlab: 16, most: 256 },
  { slotBytes: 512 * KiB, perSlab: 2, most: 32 },
  { slotBytes: 4 * MiB, perSlab: 1, most: 6 },
  { slotBytes: 24 * MiB, perSlab: 1, most: 1 },
  // The bus is slow to write lines that the processor's cores still hold, so a long copy goes round more.
  { slotBytes: 32 * MiB, perSlab: 1, most: 1 },
] as const;

/**
 * Pageable slots for small uploads. The driver embeds such data in its command buffer, which is
 * faster than a pinned copy. That buffer is small, so only a few may be in flight.
 */
const INLINE = { slotBytes: 16 * KiB, count: 8 } as const;
/** Padding around the inline slots, so that no registered buffer can share a page with them. */
const LARGEST_PAGE_BYTES = 64 * KiB;

/** Copies up to this size are not split: the extra calls would cost more than overlap gains. */
const LARGEST_WHOLE_BYTES = 2 * MiB;
const LARGEST_PART_BYTES = 8 * MiB;
/** Only a copy that is longer than this, and has more threads than that, gets the largest slot. */
const LONG_COPY_BYTES = 96 * MiB;
const FEW_THREADS = 8;
const BOUNCE_SLOT_BYTES = 12 * MiB;
export const PAGE_BYTES = 4 * KiB;

/** The size of a copy's parts. It is at most 8 MiB, so that the event loop soon has its turn. */
export function partSize({ bytes }: Slot, byteLength: number): number {
  const knobs = (globalThis as { KNOBS?: Record<string, number> }).KNOBS;
  if (knobs?.part && byteLength > bytes.length) return knobs.part;
  // Two parts are being filled or emptied while the others queue for the bus.
  if (byteLength > bytes.length) return bytes.length / 4;
  if (byteLength <= LARGEST_WHOLE_BYTES) return bytes.length;
  return alignUp(byteLength / (knobs?.mid ?? (byteLength < 8 * MiB ? 4 : 8)), PAGE_BYTES);
}

function slotsIn(bytes: Uint8Array, address: bigint, slotBytes: number): Slot[] {
  return Array.from({ length: bytes.length / slotBytes }, (_, index) => ({
    address: address + BigInt(index * slotBytes),
    bytes: bytes.subarray(index * slotBytes, (index + 1) * slotBytes),
    lastTransfer: undefined,
  }));
}

const isFree = ({ lastTransfer }: Slot): boolean => !lastTransfer;

/** Slots of one size, which are allocated several at a time. */
interface Slabs {
  readonly slotBytes: number;
  readonly perSlab: number;
  readonly slots: Slot[];
}

type SizeClass = Slabs & { readonly most: number; turn: number };

/** The staging memory of a context, for copies to and from ordinary arrays. */
export class Staging {
  readonly #context: StagingContext;
  readonly #classes: SizeClass[] = SIZE_CLASSES.map((size) => ({ ...size, slots: [], turn: 0 }));
  #inline: Slot[] | undefined;
  #bounceSlot: Slot | undefined;
  knobSlot: Slot | undefined;

  constructor(context: StagingContext) {
    this.#context = context;
  }

  /**
   * A free slot, or else one that `stream` itself is using, so that it never waits for another
   * stream.
   */
  slotFor(stream: WaitableStream, byteLength: number, isLinearUpload: boolean): Slot {
    const ring = (globalThis as { KNOBS?: Record<string, number> }).KNOBS?.ring;
    if (ring && byteLength > ring) {
      const big = (this.knobSlot ??= this.#grow({ slots: [], slotBytes: 64 * MiB, perSlab: 1 }) as Slot);
      return { ...big, bytes: big.bytes.subarray(0, ring) };
    }
    if (isLinearUpload && byteLength <= INLINE.slotBytes) {
      this.#inline ??= this.#newInlineSlots();
      const inline = this.#inline.find(isFree);
      if (inline) return inline;
    }
    const fitting = SIZE_CLASSES.findIndex(({ slotBytes }) => byteLength <= slotBytes);
    const isWide = byteLength > LONG_COPY_BYTES && (this.#context.backend.copyThreads ?? 1) > FEW_THREADS;
    const largest = SIZE_CLASSES.length - (isWide ? 1 : 2);
    const best = fitting < 0 ? largest : Math.min(fitting, largest);
    // A large copy can make do with a smaller slot, in more parts, but not with the smallest.
    const usable = this.#classes.slice(Math.min(best, 1), best + 1).reverse();
    for (const group of usable) {
      const free =
        group.slots.find(isFree) ?? (group.slots.length < group.most && this.#grow(group));
      if (free) return free;
    }
    for (const group of usable) {
      const own = group.slots.filter(({ lastTransfer }) => lastTransfer?.stream === stream);
      if (own.length > 0) return own[group.turn++ % own.length] as Slot;
    }
    const extra = this.#grow(usable.at(-1) as SizeClass);
    if (!extra) throw hostShortage(byteLength);
    return extra;
  }

  /** The slot for uploads to a bounce buffer, which must not queue behind a user's copies. */
  bounceSlot(): Slot {
    this.#bounceSlot ??= this.#grow({ slots: [], slotBytes: BOUNCE_SLOT_BYTES, perSlab: 1 });
    if (!this.#bounceSlot) throw hostShortage(BOUNCE_SLOT_BYTES);
    return this.#bounceSlot;
  }

  #grow({ slots, slotBytes, perSlab }: Slabs): Slot | undefined {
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
    // Skip slots at addresses that a dead Worker left registered: the GPU would read the old pages.
    this.#context.makeCurrent();
    return slotsIn(slab, backend.addressOf(slab), slotBytes).filter(
      ({ address }) => raw.cuMemHostGetFlags(new Uint32Array(1), address) !== 0,
    );
  }
}
