import type { HostArray } from '@warpline/core';
import { type Conversion, checkHostIntact } from '@warpline/core/internal';
import type { CopyHooks } from './engine.ts';

/** A copy gives the event loop a turn after this much, which takes about a millisecond. */
const PIECE_BYTES = 4 * 2 ** 20;

/** A range of a host array, in bytes. */
export interface Piece {
  readonly at: number;
  readonly byteLength: number;
}

/**
 * The progress of an asynchronous copy to or from a host array. JavaScript may detach the array on
 * any turn of the event loop, so native code sees only one piece at a time, within a single call.
 */
export class HostCopy {
  /**
   * Cleared after the last piece: a program that only blocks never settles the promise that holds
   * it.
   */
  #array: HostArray | undefined;
  #conversion: Conversion | undefined;
  readonly #total: number;
  readonly #watch: CopyHooks;
  readonly #backwards: boolean;
  #taken = 0;
  #handedOut = 0;
  #failure: { error: unknown } | undefined;

  /**
   * `conversion` has yet to set the elements of `array`. Copy `backwards` when the target overlaps
   * the end of the source.
   */
  constructor(array: HostArray, watch: CopyHooks, conversion?: Conversion, backwards = false) {
    this.#array = array;
    this.#conversion = conversion;
    this.#total = array.byteLength;
    this.#watch = watch;
    this.#backwards = backwards;
  }

  get isDone(): boolean {
    return this.#taken === this.#total;
  }

  get buffer(): ArrayBufferLike | undefined {
    return this.#array?.buffer;
  }

  /**
   * A view of a piece. Call once per piece, and use it at once. Throws after an abort or a detach.
   */
  bytesOf({ at, byteLength }: Piece): Uint8Array {
    this.#watch.signal?.throwIfAborted();
    const array = this.#array as HostArray;
    checkHostIntact(array, this.#total);
    this.#handedOut += byteLength;
    if (this.#handedOut === this.#total) this.#array = undefined;
    return new Uint8Array(array.buffer, array.byteOffset + at, byteLength);
  }

  /** Converts a slice, or else moves the next piece, if there is one. A failure ends the copy. */
  step(move: (piece: Piece) => void): void {
    const byteLength = Math.min(PIECE_BYTES, this.#total - this.#taken);
    if (byteLength === 0) return;
    const at = this.#backwards ? this.#total - this.#taken - byteLength : this.#taken;
    try {
      if (this.#conversion) {
        this.#watch.signal?.throwIfAborted();
        if (this.#conversion.advance()) this.#conversion = undefined;
        return;
      }
      this.#taken += byteLength;
      move({ at, byteLength });
    } catch (error) {
      this.#taken = this.#total;
      this.#failure = { error };
      this.#watch.onFailure?.(error);
      throw error;
    }
  }

  /** Moves all that is left. Throws also where an earlier piece failed. */
  finish(move: (piece: Piece) => void): void {
    while (!this.isDone) this.step(move);
    if (this.#failure) throw this.#failure.error;
  }
}
