import type { Context, DeviceArray } from '@warpline/cuda';
import {
  addPendingWrite,
  copyOn,
  ignoringPendingWrites,
  placeOf,
  type StreamState,
} from '@warpline/cuda/internal';
import { type ArrayUse, type Bindings, overlap } from './bindings.ts';
import type { TensorTypes } from './graph/graph.ts';

const waiting = new Set<DeferredCall>();

/**
 * A single operation that cannot be enqueued at its call, since it waits for its plan or for an
 * earlier such operation. It holds its stream and its arrays, and copies its inputs, so that later
 * writes do not reach it. Only an input that an earlier one has yet to write is read in place.
 * Until it is disposed, any other kind of work on its output is refused.
 */
export class DeferredCall implements Disposable {
  readonly bindings: Bindings<TensorTypes>;
  /** Resolves when the earlier calls that it conflicts with have been enqueued, or have failed. */
  readonly turn: Promise<unknown>;
  readonly #stream: StreamState;
  readonly #held: DeviceArray[] = [];
  /** Those of the caller's arrays that it has yet to read or write. */
  readonly #uses: readonly ArrayUse[];
  readonly #ended: Promise<void>;
  readonly #marks: (() => void)[] = [];
  #end = (): void => {};

  /** Whether a new call must come after one that is waiting. */
  static blocks(uses: readonly ArrayUse[]): boolean {
    return DeferredCall.#conflictingWith(uses).length > 0;
  }

  static #conflictingWith(uses: readonly ArrayUse[]): DeferredCall[] {
    const conflicts = (own: ArrayUse): boolean =>
      uses.some((use) => (use.isOutput || own.isOutput) && overlap(use, own));
    return [...waiting].filter((call) => call.#uses.some(conflicts));
  }

  constructor(gpu: Context, stream: StreamState, uses: readonly ArrayUse[]) {
    this.turn = Promise.all(DeferredCall.#conflictingWith(uses).map((call) => call.#ended));
    this.#uses = uses.filter((use) => use.isOutput || DeferredCall.blocks([use]));
    this.#ended = new Promise((resolve) => {
      this.#end = resolve;
    });
    this.#stream = stream;
    stream.refCount.retain();
    try {
      ignoringPendingWrites(() => {
        for (const use of uses) this.#hold(gpu, use);
      });
    } catch (error) {
      this[Symbol.dispose]();
      throw error;
    }
    const named = uses.map(({ name }, at) => [name, this.#held[at]]);
    this.bindings = Object.fromEntries(named);
    waiting.add(this);
  }

  [Symbol.dispose](): void {
    waiting.delete(this);
    for (const unmark of this.#marks) unmark();
    for (const array of this.#held) array.dispose();
    this.#stream.refCount.release();
    // A call that failed early must not let later ones overtake those before it.
    void this.turn.then(this.#end);
  }

  #hold(gpu: Context, use: ArrayUse): void {
    const { array, descriptor, isOutput } = use;
    const isInPlace = this.#uses.includes(use);
    this.#held.push(
      isInPlace ? array.view(0) : copyOn(gpu, this.#stream, array, descriptor.length),
    );
    if (isOutput) this.#marks.push(addPendingWrite(placeOf(array).block.usage, use));
  }
}
