import type { Span } from './access-log.ts';
import type { Completion } from './completion.ts';
import type { WaitableStream } from './waitable-stream.ts';

/** A stream that keeps track of the host copies which its later work must not overtake. */
export interface TransferFollower extends WaitableStream {
  readonly pendingTransfers: Set<PendingTransfer>;
}

/** A copy between host and device that is under way, as the work which comes after it sees it. */
export interface PendingTransfer extends Pick<Completion, 'onSettled' | 'wait'> {
  readonly stream: WaitableStream;
  /** Blocks until the copy can take its next step. */
  blockOnce(): void;
  /** Blocks until the last part is in the stream, so that later work is ordered after it. */
  enqueueRest(): void;
  /** `enqueueRest` for those of this and its block's earlier copies that conflict with a use of `span`. */
  enqueueConflicting(span: Span, isWrite: boolean): void;
  /** Has `follower` count it as pending, and wait for it once its last part is enqueued. */
  addFollower(follower: TransferFollower): void;
}
