import { ArgumentError } from '@warpline/core';
import { runScoped } from '@warpline/core/internal';
import type { Context } from '../context.ts';
import type { Stream } from '../streams/stream.ts';
import { LibraryStream } from './stream.ts';

interface HeldStream {
  readonly stream: Stream;
  readonly resolved: LibraryStream;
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
    previous?.resolved.refCount.release();
  }

  /** Binds a stream while `work` runs, which must not return a promise. */
  within<R>(stream: Stream, work: () => R): R {
    if (stream === undefined) throw new ArgumentError('stream', 'a Stream', 'undefined');
    const outer = this.#scoped;
    const held = this.#hold(stream);
    this.#scoped = held;
    try {
      return runScoped('withStream', work);
    } finally {
      this.#scoped = outer;
      held.resolved.refCount.release();
    }
  }

  /** The stream for new work: the one given, or else `current`. */
  resolve(given?: Stream): LibraryStream {
    const held = this.#scoped ?? this.#bound;
    if (given !== undefined || !held) return LibraryStream.over(this.#context.resolveStream(given));
    held.resolved.state.checkRecordable();
    return held.resolved;
  }

  #hold(stream: Stream): HeldStream {
    const resolved = this.resolve(stream);
    resolved.refCount.retain();
    return { stream, resolved };
  }
}
