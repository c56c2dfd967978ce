import type { Backend, NativeArgument, NativeCall } from '../native/backend.ts';
import { outWord } from '../native/c-data.ts';
import { inWorker } from '../threads.ts';
import { CleanupEntry } from './cleanup-entry.ts';
import { HANDLE, type Stage, type Unchecked } from './cleanup-list.ts';

/** A raw function that takes a handle first. */
export interface HandleFunction {
  prepare(...args: never[]): NativeCall;
  readonly unchecked: Unchecked;
}

/**
 * The owner of some native objects. Its members are read on each call, as the backend can change.
 */
export interface HandleOwner {
  readonly backend: Backend;
  /** What a thread must make current before it releases an object, such as a CUDA context. */
  readonly scope?: { readonly enter: HandleFunction; readonly handle: bigint };
}

/** The functions that release a library's objects. */
export interface Releasers<Name extends string> {
  open(backend: Backend): Readonly<Record<Name, HandleFunction>>;
  /** The clean-up stage of each function. The default is `contents`. */
  readonly stages?: Readonly<Partial<Record<Name, Stage>>>;
  /** Makes the error for a non-zero status. Omit it if the functions return no status. */
  failure?(functionName: string, status: number): Error;
}

/** One native object, or one reference to it. */
export interface TrackedHandle {
  /** The native handle, or zero if creation failed. */
  readonly native: bigint;
  release(): void;
  /** Lets the object outlive the Worker that made it, for when ownership has been given away. */
  untrack(): void;
}

const prepare = (raw: HandleFunction, ...args: bigint[]): NativeCall =>
  raw.prepare(...(args as never[]));

/**
 * Creates and releases one owner's objects of one native library. In a Worker it also records each
 * in the cleanup list, so that another thread can release it if the Worker ends first.
 */
export class HandleRegistry<Name extends string> {
  readonly #owner: HandleOwner;
  readonly #releasers: Releasers<Name>;
  /** By handle. It is empty on the main thread. */
  readonly #entries = new Map<bigint, CleanupEntry>();

  constructor(owner: HandleOwner, releasers: Releasers<Name>) {
    this.#owner = owner;
    this.#releasers = releasers;
  }

  /**
   * Returns the handle that `make` writes, or zero. `name` is the function that releases it. Calls
   * must not nest.
   */
  create(name: Name, make: (out: BigUint64Array) => void): bigint {
    if (!inWorker()) return outWord(make);
    const entry = this.reserve(name);
    entry.fill(make);
    return this.#keep(entry);
  }

  /** As `create`, for a call on a background thread. */
  async createInBackground(
    name: Name,
    make: (out: BigUint64Array) => Promise<void>,
  ): Promise<bigint> {
    const entry = this.reserve(name);
    await entry.fillInBackground(make);
    return this.#keep(entry);
  }

  /** As `create`, but with its own `release`, so that one handle can be listed several times. */
  own(name: Name, make: (out: BigUint64Array) => void): TrackedHandle {
    const entry = inWorker() ? this.reserve(name) : undefined;
    const native = entry ? entry.fill(make) : outWord(make);
    return {
      native,
      release: () => this.#release(entry, name, [native]),
      untrack: () => entry?.remove(),
    };
  }

  /**
   * An entry for the call `name(handle, ...more)`. The caller must fill it, and later release it.
   */
  reserve(name: Name, ...more: bigint[]): CleanupEntry {
    const { backend, scope } = this.#owner;
    const { open, stages } = this.#releasers;
    return new CleanupEntry(backend, () => ({
      stage: stages?.[name] ?? 'contents',
      call: prepare(open(backend)[name], HANDLE, ...more),
      enter: scope && prepare(scope.enter, scope.handle),
    }));
  }

  /**
   * Calls `name(handle, ...more)`, and removes the entry that `create` made, whichever function it
   * named.
   */
  release(name: Name, handle: bigint, ...more: NativeArgument[]): void {
    this.#release(this.#take(handle), name, [handle, ...more]);
  }

  /** Lets what `create` made outlive this Worker. */
  untrack(handle: bigint): void {
    this.#take(handle)?.remove();
  }

  #release(entry: CleanupEntry | undefined, name: Name, args: NativeArgument[]): void {
    const { backend, scope } = this.#owner;
    const { open, failure } = this.#releasers;
    const { unchecked } = open(backend)[name];
    // The status is ignored: trying the release is better than skipping it.
    scope?.enter.unchecked(scope.handle);
    const status = entry ? entry.release(unchecked, ...args) : unchecked(...args);
    if (status && failure) throw failure(name, status as number);
  }

  #keep(entry: CleanupEntry): bigint {
    const { handle } = entry;
    if (inWorker() && handle !== 0n) this.#entries.set(handle, entry);
    return handle;
  }

  #take(handle: bigint): CleanupEntry | undefined {
    if (!inWorker()) return undefined;
    const entry = this.#entries.get(handle);
    this.#entries.delete(handle);
    return entry;
  }
}
