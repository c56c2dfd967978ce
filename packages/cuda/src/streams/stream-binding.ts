import { ArgumentError } from '@warpline/core';
import { runScoped } from '@warpline/core/internal';
import type { Context } from '../context.ts';
import type { Stream } from './stream.ts';
import type { StreamState } from './stream-state.ts';

interface HeldStream {
  readonly stream: Stream;
  readonly state: StreamState;
}

/** The stream that a library's handle works on. It is kept alive, even if its owner disposes it. */
export class StreamBinding {
  readonly #context: Context;
  #bound: HeldStream | undefined;
  #scoped: HeldStream | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  /** The stream of the innermost `within`, else the one set, else the context's current one. */
  get current(): Stream {
    return (this.#scoped ?? this.#bound)?.stream ?? this.#context.stream;
  }

  /** Binds a stream. `undefined` releases it, and follows the context's current stream again. */
  set(stream: Stream | undefined): void {
    const previous = this.#bound;
    this.#bound = stream === undefined ? undefined : this.#hold(stream);
    previous?.state.refCount.release();
  }

  within<R>(stream: Stream, work: () => R): R {
    if (stream === undefined) throw new ArgumentError('stream', 'a Stream', 'undefined');
    const outer = this.#scoped;
    const held = this.#hold(stream);
    this.#scoped = held;
    try {
      return runScoped('withStream', work);
    } finally {
      this.#scoped = outer;
      held.state.refCount.release();
    }
  }

  /** The stream for new work: the one given, or else `current`. */
  resolve(given?: Stream): StreamState {
    const held = this.#scoped ?? this.#bound;
    if (given !== undefined || !held) return this.#context.resolveStream(given);
    held.state.checkRecordable();
    return held.state;
  }

  #hold(stream: Stream): HeldStream {
    const state = this.#context.resolveStream(stream);
    state.refCount.retain();
    return { stream, state };
  }
}
