import type { Context, DeviceArray } from '@warpline/cuda';
import { type LibraryStream, reserveOutput, withReservedOutputs } from '@warpline/cuda/library';
import { type ArrayUse, type Bindings, overlap } from './bindings.ts';
import type { TensorTypes } from './graph/graph.ts';

/** In the order of their calls. */
const waiting = new Set<DeferredCall>();

/**
 * A single operation that cannot be enqueued at its call, since it waits for its plan or for an
 * earlier such operation. It holds its stream and its arrays, and copies its inputs, so that later
 * writes do not reach it. An input that an earlier one has yet to write is copied once that one is
 * enqueued. Until it is disposed, any other kind of work on its output is refused.
 */
export class DeferredCall implements Disposable {
  /** Resolves when the earlier calls that it conflicts with have been enqueued, or have failed. */
  readonly turn: Promise<unknown>;
  readonly #gpu: Context;
  readonly #stream: LibraryStream;
  /** By name: a view of the caller's array, or the copy of an input. */
  readonly #held = new Map<string, DeviceArray>();
  readonly #ended: Promise<void>;
  readonly #marks: (() => void)[] = [];
  /** Those of the caller's arrays that it has yet to read or write. */
  #uses: readonly ArrayUse[];
  #failure: { error: unknown } | undefined;
  #end = (): void => {};

  /** Whether a new call must come after one that is waiting. */
  static blocks(uses: readonly ArrayUse[]): boolean {
    return DeferredCall.#conflictingWith(uses, [...waiting]).length > 0;
  }

  static #conflictingWith(uses: readonly ArrayUse[], calls: DeferredCall[]): DeferredCall[] {
    const conflicts = (own: ArrayUse): boolean =>
      uses.some((use) => (use.isOutput || own.isOutput) && overlap(use, own));
    return calls.filter((call) => call.#uses.some(conflicts));
  }

  constructor(gpu: Context, stream: LibraryStream, uses: readonly ArrayUse[]) {
    const earlier = DeferredCall.#conflictingWith(uses, [...waiting]);
    this.turn = Promise.all(earlier.map((call) => call.#ended));
    this.#ended = new Promise((resolve) => {
      this.#end = resolve;
    });
    this.#gpu = gpu;
    this.#stream = stream;
    this.#uses = uses;
    stream.refCount.retain();
    try {
      for (const { name, array, isOutput } of uses) {
        this.#held.set(name, array.view(0));
        if (isOutput) this.#marks.push(reserveOutput(array));
      }
      this.#copyInputs(earlier);
    } catch (error) {
      this[Symbol.dispose]();
      throw error;
    }
    waiting.add(this);
  }

  /** What it is to run on. It throws where an input could not be copied. */
  get bindings(): Bindings<TensorTypes> {
    if (this.#failure) throw this.#failure.error;
    return Object.fromEntries(this.#held) as Bindings<TensorTypes>;
  }

  [Symbol.dispose](): void {
    waiting.delete(this);
    // Its caller resumes before the calls that read its output do, and may overwrite that at once.
    const calls = [...waiting];
    const readsOutput = (call: DeferredCall): boolean =>
      call.#uses.some(
        (use) => !use.isOutput && DeferredCall.#conflictingWith([use], [this]).length,
      );
    for (const call of calls.filter(readsOutput)) {
      try {
        call.#copyInputs(calls.slice(0, calls.indexOf(call)));
      } catch (error) {
        call.#failure ??= { error };
      }
    }
    for (const unmark of this.#marks) unmark();
    for (const array of this.#held.values()) array.dispose();
    this.#stream.refCount.release();
    // A call that failed early must not let later ones overtake those before it.
    void this.turn.then(this.#end);
  }

  /** Copies the inputs that none of `earlier` has yet to write. */
  #copyInputs(earlier: DeferredCall[]): void {
    for (const use of this.#uses) {
      if (use.isOutput || DeferredCall.#conflictingWith([use], earlier).length > 0) continue;
      const { name, descriptor } = use;
      const view = this.#held.get(name) as DeviceArray;
      const copy = withReservedOutputs(() =>
        this.#stream.copyOf(this.#gpu, view, descriptor.length),
      );
      view.dispose();
      this.#held.set(name, copy);
      this.#uses = this.#uses.filter((each) => each !== use);
    }
  }
}
