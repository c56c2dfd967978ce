import { RefCount } from '@warpline/core/internal';
import {
  type ContextState,
  capturing,
  type StreamState,
  type Usage,
} from '@warpline/cuda/internal';

export interface Workspace {
  /** The start of the part that cuBLAS is given. */
  readonly address: bigint;
  readonly byteLength: number;
  /** Room before `address` for a few scalars that Warpline passes on the device. */
  readonly stagingAddress: bigint;
  readonly usage: Usage;
}

interface StreamWorkspace {
  readonly workspace: Workspace;
  readonly refCount: RefCount;
}

/** A multiple of the alignment that cuBLAS requires of a workspace. */
const STAGING_BYTES = 256;

/**
 * Scratch memory for cuBLAS. Streams run at the same time, so each has its own. So does each graph,
 * which can be replayed on any stream; the graph owns that memory and frees it.
 */
export class Workspaces {
  readonly #byteLength: number;
  readonly #context: ContextState;
  readonly #ofStreams = new Map<StreamState, StreamWorkspace>();
  readonly #ofCaptures = new WeakMap<object, Map<StreamState, Workspace>>();

  constructor(context: ContextState, byteLength: number) {
    this.#context = context;
    this.#byteLength = byteLength;
  }

  /** The workspace for work that is about to be enqueued, made on first use. */
  use(stream: StreamState): Workspace {
    const capture = capturing.current;
    if (capture) return this.#useInCapture(capture, stream);
    const { workspace } = this.#ofStreams.get(stream) ?? this.#addFor(stream);
    stream.ordering.keepAlive(workspace.usage);
    return workspace;
  }

  releaseAll(): void {
    for (const [stream, { refCount }] of this.#ofStreams) {
      if (stream.dependents.delete(refCount)) refCount.release();
    }
  }

  /**
   * Makes a stream's workspace, which is freed with the stream or the `Cublas`, whichever ends
   * first.
   */
  #addFor(stream: StreamState): StreamWorkspace {
    const workspace = this.#allocate(stream);
    const refCount = new RefCount(() => {
      this.#ofStreams.delete(stream);
      workspace.usage.refCount.release();
    });
    stream.dependents.add(refCount);
    this.#ofStreams.set(stream, { workspace, refCount });
    return { workspace, refCount };
  }

  #allocate(stream: StreamState): Workspace {
    const byteLength = this.#byteLength;
    const { address, usage } = this.#context.allocator.allocate(STAGING_BYTES + byteLength, stream);
    return { address: address + BigInt(STAGING_BYTES), byteLength, stagingAddress: address, usage };
  }

  #useInCapture(capture: object, stream: StreamState): Workspace {
    const known = this.#ofCaptures.get(capture) ?? new Map<StreamState, Workspace>();
    this.#ofCaptures.set(capture, known);
    let workspace = known.get(stream);
    if (workspace) return workspace;
    workspace = this.#allocate(stream);
    try {
      workspace.usage.home?.ordering.noteReady(workspace.usage);
      stream.ordering.keepAlive(workspace.usage);
    } finally {
      workspace.usage.refCount.release();
    }
    known.set(stream, workspace);
    return workspace;
  }
}
