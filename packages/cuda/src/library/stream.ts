import { bytesPerElement, type DType } from '@warpline/core';
import { FactoryMade, type RefCount } from '@warpline/core/internal';
import type { Context } from '../context.ts';
import { ContextState } from '../context-state.ts';
import { checkShape } from '../memory/copy-shape.ts';
import { DeviceArray } from '../memory/device-array.ts';
import { copyOnDevice } from '../memory/device-copy.ts';
import type { StreamState } from '../streams/stream-state.ts';
import { LibraryContext } from './context.ts';

const streams = new WeakMap<StreamState, LibraryStream>();

/**
 * A stream as a library sees it, from `StreamBinding.resolve`. A stream always has the same one. It
 * stays usable while its `refCount` is held, even after the user has disposed the `Stream`.
 */
export class LibraryStream extends FactoryMade {
  /** The `CUstream`. */
  readonly native: bigint;
  /** The context that made it. */
  readonly context: LibraryContext;
  /** Hold it to use the stream after an `await`, or while a native handle points to it. */
  readonly refCount: RefCount;
  /** @internal */
  readonly state: StreamState;

  /** @internal */
  constructor(state: StreamState) {
    super();
    this.native = state.native;
    this.context = LibraryContext.over(ContextState.of(state.context));
    this.refCount = state.refCount;
    this.state = state;
  }

  /** @internal */
  static over(state: StreamState): LibraryStream {
    let stream = streams.get(state);
    if (!stream) {
      stream = new LibraryStream(state);
      streams.set(state, stream);
    }
    return stream;
  }

  /** The stream that a context works on outside `withStream`. */
  static defaultOf(context: LibraryContext): LibraryStream {
    return LibraryStream.over(context.state.defaultStream);
  }

  /** Orders later work here after the work now in `other`. The host does not wait. */
  waitFor(other: LibraryStream): void {
    this.state.waitFor(other.state);
  }

  /** As `waitFor`, and a wait for this stream also covers the unfinished host copies of `other`. */
  follow(other: LibraryStream): void {
    this.state.follow(other.state);
  }

  /** Resolves when the work enqueued so far has ended. It needs no hold on the stream. */
  async synchronize(): Promise<void> {
    if (!this.state.retired) await this.state.awaitEnd(undefined);
  }

  /**
   * Runs `action` when the work enqueued so far has ended, and puts off the end of `context` until
   * then. It needs no hold on the stream, and does not keep Node alive.
   */
  afterWork(context: LibraryContext, action: () => void): void {
    context.state.afterWork(this.state.retired ? [] : [this.state], action);
  }

  /** As `owner.alloc` on this stream, even after the user has disposed either. */
  alloc<T extends DType>(owner: Context, dtype: T, length: number): DeviceArray<T> {
    return DeviceArray.create(owner, this.state, dtype, length);
  }

  /** A new array with the first `length` elements of `array`, as they are at this point of the stream. */
  copyOf(owner: Context, array: DeviceArray, length: number): DeviceArray {
    const copy = this.alloc(owner, array.dtype, length);
    try {
      const shape = checkShape(array.length, length, bytesPerElement(array.dtype), { length });
      copyOnDevice(this.state, array.place, copy.place, shape);
      return copy;
    } catch (error) {
      copy.dispose();
      throw error;
    }
  }

  /** Lends temporary memory to what `work` enqueues on this stream. In a capture, the graph keeps it. */
  withScratch<T extends DType>(
    owner: Context,
    dtype: T,
    length: number,
    work: (scratch: DeviceArray<T>) => void,
  ): void {
    const scratch = this.alloc(owner, dtype, length);
    try {
      this.state.ordering.keepAlive(scratch.place.usage);
      work(scratch);
    } finally {
      scratch.dispose();
    }
  }
}
