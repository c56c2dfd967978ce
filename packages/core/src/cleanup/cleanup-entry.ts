// A terminated Worker runs no clean-up, and one that exits normally may not have disposed
// everything. So each Worker records its native handles in a `CleanupList` in native memory, from
// which a surviving thread releases them. See "Ownership" in docs/architecture.md.

import type { Backend, NativeArgument, NativeCall, NativeResult } from '../native/backend.ts';
import { inWorker } from '../threads.ts';
import type { CleanupList, Stage, Unchecked } from './cleanup-list.ts';
import { ownCleanupList } from './cleanup-lists.ts';

/** The call by which another thread releases an object. Arguments are integers or addresses. */
export interface CleanupCall {
  readonly stage: Stage;
  /** Takes up to six arguments, any of which may be `HANDLE` or `HANDLE_ADDRESS`. */
  readonly call: NativeCall;
  /**
   * A one-argument call made first, such as `cuCtxSetCurrent`. `call` follows only if it returns 0.
   */
  readonly enter?: NativeCall | undefined;
}

const wordOf = (argument?: NativeArgument): bigint => BigInt((argument ?? 0) as bigint | number);

/**
 * One native object's slot in a Worker's cleanup list. The slot is reserved first, and the call
 * that creates the object writes the handle straight into it, so a termination cannot leave an
 * object unlisted. On the main thread the entry only stores the handle, and nothing is listed.
 */
export class CleanupEntry {
  readonly #out: BigUint64Array;
  #place: { readonly list: CleanupList; readonly slot: number } | undefined;
  #handle = 0n;

  constructor(backend: Backend, describe: () => CleanupCall) {
    const list = inWorker() ? ownCleanupList(backend) : undefined;
    if (list) {
      const { stage, call, enter } = describe();
      const slot = list.add(stage, [
        wordOf(enter?.address),
        wordOf(enter?.args[0]),
        call.address,
        ...call.args.map(wordOf),
      ]);
      if (slot !== undefined) this.#place = { list, slot };
    }
    this.#out = this.#place?.list.handleOf(this.#place.slot) ?? new BigUint64Array(1);
  }

  /** The native handle, or zero until `fill` has succeeded. */
  get handle(): bigint {
    return this.#handle;
  }

  /** The handle's word in the list, which outlives this thread. Undefined for an unlisted entry. */
  get handleSlot(): BigUint64Array | undefined {
    return this.#place && this.#out;
  }

  /**
   * Returns the handle that `make` writes. If `make` throws or leaves zero, the entry is removed.
   */
  fill(make: (out: BigUint64Array) => void): bigint {
    try {
      make(this.#out);
      this.#handle = this.#out[0] as bigint;
      return this.#handle;
    } finally {
      if (this.#handle === 0n) this.remove();
    }
  }

  /**
   * As `fill`, for a background call. That is safe because a thread outlives its background calls.
   */
  async fillInBackground(make: (out: BigUint64Array) => Promise<void>): Promise<bigint> {
    try {
      await make(this.#out);
    } catch (error) {
      this.remove();
      throw error;
    }
    return this.fill(() => {});
  }

  /** Removes the entry without releasing the object, which then outlives this Worker. */
  remove(): void {
    this.#place?.list.remove(this.#place.slot);
    this.#place = undefined;
  }

  /** Removes the entry and calls `release`, in one step that a termination cannot split. */
  release(release: Unchecked, ...args: NativeArgument[]): NativeResult {
    const place = this.#place;
    this.#place = undefined;
    return place ? place.list.removeAndCall(place.slot, release, args) : release(...args);
  }
}
