// A Worker that is terminated runs no clean-up, and one that ends otherwise may not have disposed
// everything. So each Worker lists what it holds in native memory, and a thread that is still
// running releases what a dead one left.
import { isMainThread } from 'node:worker_threads';
import type { Backend, NativeArgument, NativeCall, NativeResult } from '../native/backend.ts';
import type { CleanupList, Stage, Unchecked } from './cleanup-list.ts';
import { ownCleanupList } from './cleanup-lists.ts';

/** Whether this thread can end while the process goes on. */
export const isWorker: boolean = !isMainThread;

/** How another thread is to release an object. All arguments are integers or addresses. */
export interface CleanupCall {
  readonly stage: Stage;
  /** With up to six arguments, any of which may be `HANDLE` or `HANDLE_ADDRESS`. */
  readonly call: NativeCall;
  /** With one argument. It comes first, and must return zero. */
  readonly enter?: NativeCall | undefined;
}

const wordOf = (argument?: NativeArgument): bigint => BigInt((argument ?? 0) as bigint | number);

/**
 * One native object's place in a Worker's list. It is taken before the object is made, and the
 * native call writes the handle straight into it, so that no termination can fall between the two.
 * On the main thread nothing is listed.
 */
export class CleanupEntry {
  readonly #out: BigUint64Array;
  #place: { readonly list: CleanupList; readonly slot: number } | undefined;
  #handle = 0n;

  constructor(backend: Backend, describe: () => CleanupCall) {
    const list = isWorker ? ownCleanupList(backend) : undefined;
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

  /** Zero until it has been filled. */
  get handle(): bigint {
    return this.#handle;
  }

  /** The word of the handle, where that outlasts this thread. */
  get listedWord(): BigUint64Array | undefined {
    return this.#place && this.#out;
  }

  /** Gives the handle that `make` writes. Should that throw or leave zero, the entry is withdrawn. */
  fill(make: (out: BigUint64Array) => void): bigint {
    try {
      make(this.#out);
      this.#handle = this.#out[0] as bigint;
      return this.#handle;
    } finally {
      if (this.#handle === 0n) this.remove();
    }
  }

  /** As `fill`. A thread's background calls end before it does. */
  async fillInBackground(make: (out: BigUint64Array) => Promise<void>): Promise<bigint> {
    try {
      await make(this.#out);
    } catch (error) {
      this.remove();
      throw error;
    }
    return this.fill(() => {});
  }

  /** Leaves the object to whoever has its handle. */
  remove(): void {
    this.#place?.list.remove(this.#place.slot);
    this.#place = undefined;
  }

  /** Withdraws the entry and releases the object, as one step. */
  release(release: Unchecked, ...args: NativeArgument[]): NativeResult {
    const place = this.#place;
    this.#place = undefined;
    return place ? place.list.removeAndCall(place.slot, release, args) : release(...args);
  }
}
