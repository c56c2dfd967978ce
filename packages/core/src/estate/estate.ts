import type { Backend, NativeArgument, NativeCall } from '../native/backend.ts';
import { outWord } from '../native/c-data.ts';
import { Bequest, leavesEstate } from './bequest.ts';
import { HANDLE, type Stage, type Unchecked } from './ledger.ts';

/** A raw function that takes a handle first. */
export interface HandleFunction {
  prepare(...args: never[]): NativeCall;
  readonly unchecked: Unchecked;
}

/** Who holds native objects. Its members are read anew for each call, since the backend can change. */
export interface Holder {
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
  disinherit(): void;
}

const prepare = (raw: HandleFunction, ...args: bigint[]): NativeCall =>
  raw.prepare(...(args as never[]));

/** Makes and releases one holder's objects of one library, so that none outlasts its Worker. */
export class Estate<Name extends string> {
  readonly #holder: Holder;
  readonly #releasers: Releasers<Name>;
  /** By handle. It is empty on the main thread. */
  readonly #bequests = new Map<bigint, Bequest>();

  constructor(holder: Holder, releasers: Releasers<Name>) {
    this.#holder = holder;
    this.#releasers = releasers;
  }

  /** Gives the handle that `make` writes, or zero. `name` is what releases it. Calls must not nest. */
  create(name: Name, make: (out: BigUint64Array) => void): bigint {
    if (!leavesEstate) return outWord(make);
    const bequest = this.bequeath(name);
    bequest.fill(make);
    return this.#keep(bequest);
  }

  /** As `create`, for a call on a background thread. */
  async createInBackground(
    name: Name,
    make: (out: BigUint64Array) => Promise<void>,
  ): Promise<bigint> {
    const bequest = this.bequeath(name);
    await bequest.fillInBackground(make);
    return this.#keep(bequest);
  }

  /** As `create`, where a handle may be listed several times. */
  own(name: Name, make: (out: BigUint64Array) => void): Owned {
    const bequest = leavesEstate ? this.bequeath(name) : undefined;
    const native = bequest ? bequest.fill(make) : outWord(make);
    return {
      native,
      release: () => this.#fulfil(bequest, name, [native]),
      disinherit: () => bequest?.withdraw(),
    };
  }

  /** A bequest of `name(handle, ...more)` that the caller fills, keeps and fulfils. */
  bequeath(name: Name, ...more: bigint[]): Bequest {
    const { backend, scope } = this.#holder;
    const { open, stages } = this.#releasers;
    return new Bequest(backend, () => ({
      stage: stages?.[name] ?? 'contents',
      call: prepare(open(backend)[name], HANDLE, ...more),
      enter: scope && prepare(scope.enter, scope.handle),
    }));
  }

  /** Calls `name(handle, ...more)` in place of what `create` listed for the handle. */
  release(name: Name, handle: bigint, ...more: NativeArgument[]): void {
    this.#fulfil(this.#take(handle), name, [handle, ...more]);
  }

  /** Lets what `create` made outlive this Worker. */
  disinherit(handle: bigint): void {
    this.#take(handle)?.withdraw();
  }

  #fulfil(bequest: Bequest | undefined, name: Name, args: NativeArgument[]): void {
    const { backend, scope } = this.#holder;
    const { open, failure } = this.#releasers;
    const { unchecked } = open(backend)[name];
    // Should this fail, the release is still better tried than skipped.
    scope?.enter.unchecked(scope.handle);
    const status = bequest ? bequest.fulfil(unchecked, ...args) : unchecked(...args);
    if (status && failure) throw failure(name, status as number);
  }

  #keep(bequest: Bequest): bigint {
    const { handle } = bequest;
    if (leavesEstate && handle !== 0n) this.#bequests.set(handle, bequest);
    return handle;
  }

  #take(handle: bigint): Bequest | undefined {
    if (!leavesEstate) return undefined;
    const bequest = this.#bequests.get(handle);
    this.#bequests.delete(handle);
    return bequest;
  }
}
