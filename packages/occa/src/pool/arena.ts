import { ArgumentError, WarplineError } from '@warpline/core';
import { alignUp, RefCount } from '@warpline/core/internal';
import type { Allocation, DeviceState } from '../device-state.ts';
import { type MemoryKind, regionOf } from '../engine/engine.ts';
import { FreeRanges, type Span } from './free-ranges.ts';

/** OCCA's default, which every allocation has too. */
const USUAL_ALIGNMENT = 128;

/** One of a pool's own allocations. */
interface Chunk {
  readonly allocation: Allocation;
  /** Where its usable bytes start, so that they have the pool's alignment. */
  readonly lead: number;
  readonly byteLength: number;
  reservations: number;
  /** Whether part of it may still be used from outside, so that it must go once it is empty. */
  isSpent: boolean;
}

interface Reservation {
  readonly allocation: Allocation;
  readonly byteLength: number;
  readonly elementBytes: number;
  span: Span<Chunk>;
}

const greatestDivisor = (a: number, b: number): number => (b ? greatestDivisor(b, a % b) : a);

/** The least multiple of `alignment` that suits an element too. */
const stepFor = (alignment: number, elementBytes: number): number =>
  (alignment * elementBytes) / greatestDivisor(alignment, elementBytes);

const footprintOf = ({ byteLength, elementBytes }: Reservation, alignment: number): number =>
  alignUp(byteLength, stepFor(alignment, elementBytes));

const placeOf = ({ buffer, start }: Span<Chunk>) => ({
  storage: buffer.allocation.storage,
  lent: buffer.allocation.lent,
  byteOffset: buffer.lead + start,
});

/**
 * The memory of a pool, which outlives it while any reservation does. It grows by adding a chunk, so
 * reserving never moves or copies anything. Only `pack` does.
 */
export class Arena {
  alignment: number;
  byteLength = 0;
  reservedBytes = 0;
  readonly #state: DeviceState;
  readonly #kind: MemoryKind;
  readonly #reservations = new Set<Reservation>();
  readonly #emptyChunks = new Set<Chunk>();
  readonly #free = new FreeRanges<Chunk>();
  #isClosed = false;
  /** Whether work may still use bytes that have become free. */
  #mayBeInUse = false;

  constructor(state: DeviceState, kind: MemoryKind) {
    this.alignment = Math.max(USUAL_ALIGNMENT, state.engine.facts.viewAlignment);
    this.#state = state;
    this.#kind = kind;
  }

  get reservationCount(): number {
    return this.#reservations.size;
  }

  reserve(byteLength: number, elementBytes: number): Allocation {
    if (byteLength === 0) return this.#state.allocate(0, this.#kind);
    if (this.#mayBeInUse) this.#settle();
    const step = stepFor(this.alignment, elementBytes);
    const footprint = alignUp(byteLength, step);
    const span = this.#free.take(footprint, step) ?? this.#grow(footprint);
    const allocation: Allocation = {
      ...placeOf(span),
      refCount: new RefCount(() => this.#release(reservation)),
      kind: this.#kind,
      countedBytes: 0,
      detached: false,
      exposure: { toHost: false, toCuda: false },
    };
    const reservation = { allocation, byteLength, elementBytes, span };
    this.#reservations.add(reservation);
    this.#occupy(span);
    return allocation;
  }

  /** What the reservations take at some alignment. */
  bytesNeededAt(alignment: number): number {
    let bytes = 0;
    for (const each of this.#reservations) bytes += footprintOf(each, alignment);
    return bytes;
  }

  /** Moves all reservations to the start of one new chunk. A failure leaves them where they were. */
  pack(byteLength: number, alignment: number): void {
    const needed = this.bytesNeededAt(alignment);
    if (byteLength < needed)
      throw new ArgumentError('byteLength', `at least the ${needed} reserved`, `${byteLength}`);
    if (alignUp(byteLength, alignment) === this.byteLength && alignment === this.alignment) return;
    this.#checkMovable();
    // The old bytes go first where nothing has to be copied from them.
    if (needed === 0) this.#dropEmptyChunks();
    if (byteLength > 0) this.#moveInto(this.#allocate(byteLength, alignment), alignment);
    this.alignment = alignment;
  }

  /** Frees all that is not reserved, and the rest as it is released. */
  close(): void {
    this.#isClosed = true;
    this.#dropEmptyChunks();
  }

  #checkMovable(): void {
    for (const { allocation } of this.#reservations) {
      const { toHost, toCuda } = allocation.exposure ?? {};
      if (!toHost && !toCuda) continue;
      const holder = toHost ? 'its `host` array' : '@warpline/cuda or a graph';
      throw new WarplineError(
        'INVALID_STATE',
        `This pool cannot move its memory, because ${holder} would go on using the old place of a reservation. Dispose that reservation first`,
      );
    }
  }

  #moveInto(chunk: Chunk, alignment: number): void {
    let end = 0;
    // With the widest elements first, none needs padding before it.
    const moves = [...this.#reservations]
      .sort((one, other) => other.elementBytes - one.elementBytes)
      .map((reservation) => {
        const start = end;
        end += footprintOf(reservation, alignment);
        return { reservation, span: { buffer: chunk, start, end } };
      });
    // Otherwise an allocation within a copy could collect one of them.
    for (const { reservation } of moves) reservation.allocation.refCount.retain();
    try {
      this.#enqueueHostCopies();
      for (const { reservation, span } of moves) this.#copy(reservation, span);
      this.#settle();
      for (const { reservation, span } of moves) {
        this.#occupy(span);
        this.#vacate(reservation.span);
        reservation.span = span;
        Object.assign(reservation.allocation, placeOf(span));
      }
      this.#dropEmptyChunks();
      this.#free.add({ buffer: chunk, start: end, end: chunk.byteLength });
      if (moves.length === 0) this.#emptyChunks.add(chunk);
    } catch (error) {
      this.#drop(chunk);
      throw error;
    } finally {
      for (const { reservation } of moves) reservation.allocation.refCount.release();
    }
  }

  #copy({ allocation, byteLength }: Reservation, target: Span<Chunk>): void {
    const source = regionOf(allocation.storage, allocation.byteOffset, 'u8', byteLength);
    const { storage, byteOffset } = placeOf(target);
    storage.copy(this.#state.queue, byteOffset, source, byteLength);
  }

  /** The device keeps the uses of a chunk in order, from whichever stream, once they are enqueued. */
  #enqueueHostCopies(): void {
    for (const queue of this.#state.queues) queue.flushCopies?.();
  }

  /** Puts earlier uses before any later one. The host may touch memory as soon as it has it. */
  #settle(): void {
    if (this.#kind === 'device') this.#enqueueHostCopies();
    else for (const queue of this.#state.queues) queue.finishSync();
    this.#mayBeInUse = false;
  }

  /** Empty chunks are too small, so they are joined into the new one. */
  #grow(footprint: number): Span<Chunk> {
    const buffer = this.#allocate(Math.max(footprint, this.#dropEmptyChunks()), this.alignment);
    this.#free.add({ buffer, start: footprint, end: buffer.byteLength });
    return { buffer, start: 0, end: footprint };
  }

  #allocate(wanted: number, alignment: number): Chunk {
    const byteLength = alignUp(wanted, alignment);
    const boundary = alignment & -alignment;
    const spare = boundary > USUAL_ALIGNMENT && this.#state.engine.facts.hasAddresses;
    const allocation = this.#state.allocate(byteLength + (spare ? boundary : 0), this.#kind);
    const lead = spare ? Number(-(allocation.storage.address ?? 0n) & BigInt(boundary - 1)) : 0;
    this.byteLength += byteLength;
    return { allocation, lead, byteLength, reservations: 0, isSpent: false };
  }

  #release(reservation: Reservation): void {
    const { span, allocation } = reservation;
    this.#reservations.delete(reservation);
    this.#mayBeInUse = true;
    // A view or a graph of @warpline/cuda may outlive the reservation. It keeps the chunk's storage.
    if (allocation.exposure?.toCuda) span.buffer.isSpent = true;
    else this.#free.add(span);
    this.#vacate(span);
  }

  #occupy({ buffer, start, end }: Span<Chunk>): void {
    buffer.reservations++;
    this.#emptyChunks.delete(buffer);
    this.reservedBytes += end - start;
  }

  #vacate({ buffer, start, end }: Span<Chunk>): void {
    this.reservedBytes -= end - start;
    if (--buffer.reservations > 0) return;
    if (this.#isClosed || buffer.isSpent) this.#drop(buffer);
    else this.#emptyChunks.add(buffer);
  }

  /** Gives the bytes that they had. */
  #dropEmptyChunks(): number {
    const before = this.byteLength;
    for (const chunk of this.#emptyChunks) this.#drop(chunk);
    return before - this.byteLength;
  }

  #drop(chunk: Chunk): void {
    this.#emptyChunks.delete(chunk);
    this.#free.forget(chunk);
    this.byteLength -= chunk.byteLength;
    chunk.allocation.refCount.release();
  }
}
