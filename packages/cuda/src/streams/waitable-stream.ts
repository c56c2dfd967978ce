import type { Fence, FenceContext } from './fence.ts';
import type { TimelineStream } from './timeline.ts';

/** A stream as the memory that it uses sees it: work that the host, or another stream, can wait for. */
export interface WaitableStream extends TimelineStream {
  readonly context: FenceContext;
  /** The `CUstream`. */
  readonly native: bigint;
  /** Whether it has been destroyed, which happens only after all its work has ended. */
  readonly retired: boolean;
  /** Whether its work is now recorded into a graph, and not run. */
  readonly isCapturing: boolean;
  /** Whether enqueued work has yet to end. */
  isBusy(): boolean;
  /** The end of the work now enqueued. */
  fence(): Fence;
  /** Orders later work here after the work now in `other`. The host does not wait. */
  waitFor(other: WaitableStream): void;
  /** Runs what protects memory from this stream's work. Should that fail, waits for the work instead. */
  guard<R>(protect: () => R): R;
}
