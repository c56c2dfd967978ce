import type { Backend, NativeArgument, NativeCall } from '../native/backend.ts';
import { outWord } from '../native/c-data.ts';
import { CleanupEntry, isWorker } from './cleanup-entry.ts';
import { HANDLE, type Stage, type Unchecked } from './cleanup-list.ts';

/** A raw function that takes a handle first. */
export interface HandleFunction {
  prepare(...args: never[]): NativeCall;
  readonly unchecked: Unchecked;
}

/** Who holds native objects. Its members are read anew for each call, since the backend can change. */
export interface HandleOwner {
  readonly backend: Backend;
  /** What a thread must enter before it releases one, such as a CUDA context. */
  readonly scope?: { readonly enter: HandleFunction; readonly handle: bigint };
}

/** The functions that release a library's objects. */
export interface Releasers<Name extends string> {
  open(backend: Backend): Readonly<Record<Name, HandleFunction>>;
  /** Where it is not `contents`. */
  readonly stages?: Readonly<Partial<Record<Name, Stage>>>;
  /** It is left out where they return no status. */
  failure?(functionName: string, status: number): Error;
}

/** One native object, or one reference to it. */
export interface Owned {
  /** Zero where none was made. */
  readonly native: bigint;
  release(): void;
  /** For an object that has been given away: it then outlives the Worker that made it. */
  untrack(): void;
}

const prepare = (raw: HandleFunction, ...args: bigint[]): NativeCall =>
  raw.prepare(...(args as never[]));

/** Makes and releases one holder's objects of one library, so that none outlasts its Worker. */
export class HandleRegistry<Name extends string> {
  readonly #holder: HandleOwner;
  readonly #releasers: Releasers<Name>;
  /** By handle. It is empty on the main thread. */
  readonly #entries = new Map<bigint, CleanupEntry>();

  constructor(holder: HandleOwner, releasers: Releasers<Name>) {
    this.#holder = holder;
    this.#releasers = releasers;
  }

  /** Gives the handle that `make` writes, or zero. `name` is what releases it. Calls must not nest. */
  create(name: Name, make: (out: BigUint64Array) => void): bigint {
    if (!isWorker) return outWord(make);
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

  /** As `create`, where a handle may be listed several times. */
  own(name: Name, make: (out: BigUint64Array) => void): Owned {
    const entry = isWorker ? this.reserve(name) : undefined;
    const native = entry ? entry.fill(make) : outWord(make);
    return {
      native,
      release: () => this.#release(entry, name, [native]),
      untrack: () => entry?.remove(),
    };
  }

  /** A entry of `name(handle, ...more)` that the caller fills, keeps and fulfils. */
  reserve(name: Name, ...more: bigint[]): CleanupEntry {
    const { backend, scope } = this.#holder;
    const { open, stages } = this.#releasers;
    return new CleanupEntry(backend, () => ({
      stage: stages?.[name] ?? 'contents',
      call: prepare(open(backend)[name], HANDLE, ...more),
      enter: scope && prepare(scope.enter, scope.handle),
    }));
  }

  /** Calls `name(handle, ...more)` in place of what `create` listed for the handle. */
  release(name: Name, handle: bigint, ...more: NativeArgument[]): void {
    this.#release(this.#take(handle), name, [handle, ...more]);
  }

  /** Lets what `create` made outlive this Worker. */
  untrack(handle: bigint): void {
    this.#take(handle)?.remove();
  }

  #release(entry: CleanupEntry | undefined, name: Name, args: NativeArgument[]): void {
    const { backend, scope } = this.#holder;
    const { open, failure } = this.#releasers;
    const { unchecked } = open(backend)[name];
    // Should this fail, the release is still better tried than skipped.
    scope?.enter.unchecked(scope.handle);
    const status = entry ? entry.release(unchecked, ...args) : unchecked(...args);
    if (status && failure) throw failure(name, status as number);
  }

  #keep(entry: CleanupEntry): bigint {
    const { handle } = entry;
    if (isWorker && handle !== 0n) this.#entries.set(handle, entry);
    return handle;
  }

  #take(handle: bigint): CleanupEntry | undefined {
    if (!isWorker) return undefined;
    const entry = this.#entries.get(handle);
    this.#entries.delete(handle);
    return entry;
  }
}
