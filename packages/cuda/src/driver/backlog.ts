// Work is enqueued synchronously, but at times it must not reach the driver yet: while the device is
// left to drain, and while a large write that it must follow crosses the bus. The calls then wait
// here, in the program's order, and the event loop stays free. A call that cannot wait, such as one
// that blocks, first has them all made.

/** A loop that never awaits would otherwise pile up calls without end. */
const MOST_CALLS = 8192;

/** A place in the backlog that no call passes until it is released. */
export interface Barrier {
  /** Whether it has been released, by its owner or by `flush`. */
  readonly isReleased: boolean;
  /** Whether all before it has reached the driver. */
  isFirst(): boolean;
  release(): void;
}

interface Item {
  /** Makes the call. For a barrier, it blocks until what that waits for is done. */
  readonly run: () => void;
  /** False for a barrier until it is released. */
  isReleased: boolean;
}

/** Answers for the calls that wait on its behalf, in place of the user's next wait. */
export interface CallOwner {
  /** Hears of a call's failure. */
  fail(error: Error): void;
  /** For work on a stream that it is capturing: gives whether, by the time of its turn, the capture has failed. */
  abandoning?(handles: readonly unknown[]): (() => boolean) | undefined;
}

/** The calls of this thread that wait. They are for all devices, since streams wait across those. */
class Backlog {
  /** Whether calls must wait here. */
  isActive = false;
  /** How many items have left. */
  made = 0;
  /** What `made` will be once the last call so far has been made. */
  lastCall = 0;
  /** The same for the last barrier. */
  lastBarrier = 0;
  /** That of the innermost `withOwner`. */
  owner: CallOwner | undefined;
  /** The last failure of a call with no owner, and `made` at that call. */
  lastFailure: { readonly error: Error; readonly position: number } | undefined;
  #isAdvancing = false;
  readonly #items: Item[] = [];
  readonly #pauses = new Set<Barrier>();
  /** For the handles that waiting calls name, `lastCall` as of the last such call. */
  readonly #named = new Map<unknown, number>();
  /** The streams and events whose handles have been given out. */
  readonly #exposed = new Set<unknown>();

  /** Has `run` called after all that is here, which may be at once. It must not throw. */
  add(run: () => void, handles: readonly unknown[] = []): void {
    this.lastCall = this.made + this.#items.length + 1;
    for (const handle of handles) this.#named.set(handle, this.lastCall);
    this.#push({ run, isReleased: true });
    if (handles.some((handle) => this.#exposed.has(handle))) this.flush();
  }

  /** Holds back all later calls. `finish` runs when the barrier leaves, even if it was not released. */
  addBarrier(finish: () => void = () => {}): Barrier {
    const item = {
      run: finish,
      isReleased: false,
      isFirst: () => this.#items[0] === item && this.#pauses.size === 0,
      release: () => {
        item.isReleased = true;
        this.#advance(false);
      },
    };
    this.lastBarrier = this.made + this.#items.length + 1;
    this.#push(item);
    return item;
  }

  /** Holds back all calls, those that are here already too. */
  pause(): Barrier {
    const pauses = this.#pauses;
    const barrier = {
      get isReleased(): boolean {
        return !pauses.has(barrier);
      },
      isFirst: () => true,
      release: () => {
        pauses.delete(barrier);
        this.#advance(false);
      },
    };
    pauses.add(barrier);
    this.isActive = true;
    return barrier;
  }

  /** Resolves when the calls that are here now have been made. */
  passed(): Promise<void> {
    return new Promise((resolve) => this.add(resolve));
  }

  /** Runs `work`, whose calls are those of `owner`. */
  withOwner<R>(owner: CallOwner, work: () => R): R {
    const outer = this.owner;
    this.owner = owner;
    try {
      return work();
    } finally {
      this.owner = outer;
    }
  }

  /** Whether a waiting call names a handle. The driver cannot answer for such a stream or event. */
  names(handle: unknown): boolean {
    return (this.#named.get(handle) ?? 0) > this.made;
  }

  /** Makes all calls now. Call it before native code may enqueue, or wait, out of sight. */
  flush(): void {
    if (this.isActive) this.#advance(true);
  }

  /** Gives out a stream or an event. Other code may use it at any time, so no call that names it waits. */
  expose(handle: bigint): bigint {
    this.#exposed.add(handle);
    if (this.names(handle)) this.flush();
    return handle;
  }

  /** Call when a handle is destroyed. */
  forget(handle: bigint): void {
    this.#exposed.delete(handle);
  }

  #push(item: Item): void {
    this.isActive = true;
    this.#advance(this.#items.push(item) > MOST_CALLS);
  }

  #advance(isForced: boolean): void {
    if (this.#isAdvancing) return;
    this.#isAdvancing = true;
    if (isForced) this.#pauses.clear();
    try {
      for (let item = this.#items[0]; item; item = this.#items[0]) {
        if (!isForced && (!item.isReleased || this.#pauses.size > 0)) break;
        this.#items.shift();
        this.made++;
        item.isReleased = true;
        item.run();
      }
    } finally {
      this.#isAdvancing = false;
      this.isActive = this.#items.length + this.#pauses.size > 0;
      if (!this.isActive) this.#named.clear();
    }
  }
}

export const backlog: Backlog = new Backlog();

/** Has `call`, whenever it is made, find in `buffers` what they hold now. Later calls may reuse them. */
export function withContents<A extends unknown[], R>(
  buffers: readonly ArrayBufferLike[],
  call: (...args: A) => R,
): (...args: A) => R {
  const blocks = buffers.map((buffer) => new Uint8Array(buffer));
  let saved = blocks.map((block) => block.slice());
  const swap = (): void => {
    const current = blocks.map((block) => block.slice());
    for (const [index, block] of blocks.entries()) block.set(saved[index] as Uint8Array);
    saved = current;
  };
  return (...args) => {
    swap();
    try {
      return call(...args);
    } finally {
      swap();
    }
  };
}
