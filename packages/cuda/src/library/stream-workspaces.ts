import { RefCount } from '@warpline/core/internal';
import type { Block } from '../memory/block.ts';
import { capturing } from '../streams/capture.ts';
import type { StreamState } from '../streams/stream-state.ts';
import type { LibraryContext } from './context.ts';
import type { LibraryStream } from './stream.ts';

/** Device memory that a library may overwrite. It is aligned to 256 bytes. */
export interface Workspace {
  /** The device pointer. */
  readonly address: bigint;
  /** The size that was asked for. */
  readonly byteLength: number;
}

interface StreamBlock {
  readonly block: Block;
  readonly refCount: RefCount;
}

/**
 * Workspaces of one size for a library's handle. Streams run at the same time, so each has its own.
 * So does each graph, which can be replayed on any stream; the graph owns that memory and frees it.
 */
export class StreamWorkspaces {
  readonly #byteLength: number;
  readonly #context: LibraryContext;
  readonly #ofStreams = new Map<StreamState, StreamBlock>();
  readonly #ofCaptures = new WeakMap<object, Map<StreamState, Block>>();

  constructor(context: LibraryContext, byteLength: number) {
    this.#context = context;
    this.#byteLength = byteLength;
  }

  /** Call it before each `enqueue`. It gives the same object for as long as the memory is the same. */
  use(stream: LibraryStream): Workspace {
    const { state } = stream;
    const capture = capturing.current;
    if (capture) return this.#useInCapture(capture, state);
    const { block } = this.#ofStreams.get(state) ?? this.#addFor(state);
    state.ordering.keepAlive(block.usage);
    return block;
  }

  /** Frees those of all streams, after the work that uses them. */
  releaseAll(): void {
    for (const [stream, { refCount }] of this.#ofStreams) {
      if (stream.dependents.delete(refCount)) refCount.release();
    }
  }

  /** Makes a stream's workspace, which is freed with the stream or by `releaseAll`. */
  #addFor(stream: StreamState): StreamBlock {
    const block = this.#allocate(stream);
    const refCount = new RefCount(() => {
      this.#ofStreams.delete(stream);
      block.usage.refCount.release();
    });
    stream.dependents.add(refCount);
    this.#ofStreams.set(stream, { block, refCount });
    return { block, refCount };
  }

  #allocate(stream: StreamState): Block {
    return this.#context.state.allocator.allocate(this.#byteLength, stream);
  }

  #useInCapture(capture: object, stream: StreamState): Block {
    const known = this.#ofCaptures.get(capture) ?? new Map<StreamState, Block>();
    this.#ofCaptures.set(capture, known);
    let block = known.get(stream);
    if (block) return block;
    block = this.#allocate(stream);
    try {
      block.usage.home?.ordering.noteReady(block.usage);
      stream.ordering.keepAlive(block.usage);
    } finally {
      block.usage.refCount.release();
    }
    known.set(stream, block);
    return block;
  }
}
