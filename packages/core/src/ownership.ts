import { createRequire } from 'node:module';
import { debug } from './debug.ts';
import { markAsOfThisCopy, messageOf, WarplineError } from './errors.ts';
import { noteCollected, noteDisposed, noteMade } from './leaks.ts';

let postponed: Handle[] | undefined;

/**
 * A counted hold on something native. It starts with one holder, and frees the thing when the last
 * lets go. It must not refer to the public object that owns it, or that could never be collected.
 */
export class Handle {
  /** For a resource that has nothing of its own to free. */
  static readonly none: Handle = new Handle(() => {});
  #holders = 1;
  readonly #free: () => void;
  readonly #parent: Handle | undefined;

  /** `free` must not wait. `parent` is held until it has run. */
  constructor(free: () => void, parent?: Handle) {
    this.#free = free;
    this.#parent = parent?.retain();
  }

  retain(): this {
    this.#holders++;
    return this;
  }

  /** Never throws: a failure to free becomes a process warning, unless the device has faulted. */
  release(): void {
    if (postponed && this.#holders === 1) {
      postponed.push(this);
    } else if (--this.#holders === 0) {
      cleanUp(this.#free);
      this.#parent?.release();
    }
  }
}

/** Runs clean-up whose failure nobody could act on. */
export function cleanUp(action: () => void): void {
  try {
    action();
  } catch (error) {
    if (error instanceof WarplineError && error.code === 'DEVICE_FAULT') return;
    process.emitWarning(`Could not release a resource: ${messageOf(error)}`, 'WarplineWarning');
  }
}

export const areFreesPostponed = (): boolean => postponed !== undefined;

/** Runs `work` with all frees on this thread put off until it ends. A graph capture needs that. */
export function withFreesPostponed<R>(work: () => R): R {
  const outer = postponed;
  const waiting: Handle[] = [];
  postponed = waiting;
  try {
    return work();
  } finally {
    postponed = outer;
    for (const handle of waiting) handle.release();
  }
}

const young: Claim[] = [];
const watched = new Map<Claim, WeakRef<object>>();
const collected = new FinalizationRegistry<Claim>((claim) => claim.lapse());
let promotionQueued = false;

/** A JavaScript object's hold on a handle: given up explicitly, or once the object is collected. */
export class Claim {
  #handle: Handle | undefined;
  /** Set while this is among the young, at `#index`. */
  #owner: object | undefined;
  #index: number;

  /** Takes over one hold on `handle`. */
  constructor(owner: object, handle: Handle) {
    this.#handle = handle;
    // Weak references are slow, and pin their target until the current job ends. Most resources
    // are disposed before then, so only the survivors get one.
    this.#owner = owner;
    this.#index = young.push(this) - 1;
    if (!promotionQueued) {
      promotionQueued = true;
      queueMicrotask(Claim.#promoteYoung);
    }
    if (debug.leaks && handle !== Handle.none) noteMade(this, owner);
  }

  static #promoteYoung(): void {
    promotionQueued = false;
    for (const claim of young) {
      const owner = claim.#owner as object;
      claim.#owner = undefined;
      watched.set(claim, new WeakRef(owner));
      collected.register(owner, claim, claim);
    }
    young.length = 0;
  }

  get released(): boolean {
    return this.#handle === undefined;
  }

  release(): void {
    this.forsake()?.release();
  }

  /** Ends the claim without letting go: the hold that it gives is the caller's, or nobody's. */
  forsake(): Handle | undefined {
    const handle = this.#handle;
    if (!handle) return undefined;
    this.#handle = undefined;
    if (this.#owner) {
      this.#owner = undefined;
      const last = young.pop() as Claim;
      if (last !== this) young[this.#index] = last;
      last.#index = this.#index;
    } else {
      watched.delete(this);
      collected.unregister(this);
    }
    if (debug.leaks) noteDisposed(this);
    return handle;
  }

  /** For when the user has disposed the owner, and the hold must last until it is collected. */
  excuse(): void {
    noteDisposed(this);
  }

  /** For when the owner has been collected. */
  lapse(): void {
    if (debug.leaks) noteCollected(this);
    this.release();
  }
}

let collectGarbage: (() => void) | undefined;

function exposeCollector(): () => void {
  if (globalThis.gc) return globalThis.gc;
  const require = createRequire(import.meta.url);
  const v8: typeof import('node:v8') = require('node:v8');
  const vm: typeof import('node:vm') = require('node:vm');
  v8.setFlagsFromString('--expose-gc');
  return vm.runInNewContext('gc');
}

/** Collects garbage now and releases what was dropped. Slow: it is for when memory runs short. */
export function reclaimDropped(): void {
  collectGarbage ??= exposeCollector();
  collectGarbage();
  for (const [claim, owner] of watched) {
    if (!owner.deref()) claim.lapse();
  }
}

/** Something that must be released. One that is forgotten is released after garbage collection. */
export abstract class Resource implements Disposable {
  /** Warpline's own. It is not `#private`, which V8 is slow to reach on objects of many classes. */
  declare protected readonly claim: Claim;

  static {
    markAsOfThisCopy(Resource.prototype);
  }

  /** Takes over one hold on `handle`. */
  protected constructor(handle: Handle) {
    this.claim = new Claim(this, handle);
  }

  /** Whether `dispose` has been called. */
  get disposed(): boolean {
    return this.claim.released;
  }

  /** Gives the resource up. Never waits or throws, and may be called again. */
  dispose(): void {
    this.claim.release();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

/** Throws where a resource was disposed. `what` names it, by default after its class. */
export function checkNotDisposed(resource: { readonly disposed: boolean }, what?: string): void {
  if (resource.disposed) {
    const subject = what ?? `This ${resource.constructor.name}`;
    throw new WarplineError('DISPOSED', `${subject} has been disposed`);
  }
}
