import type { RefCount } from '@warpline/core/internal';
import type { PendingWrite } from '../memory/pending-writes.ts';
import type { Transfer } from '../memory/transfer.ts';
import type { Fence } from './fence.ts';
import type { StreamState } from './stream-state.ts';

/** A point in a stream, shared by the arrays made since the last. It is marked when first needed. */
export interface ReadyEvent {
  fence?: Fence;
}

/** Which streams may still touch a resource. `StreamState.use` keeps it up to date. */
export class Usage {
  /** What a graph holds to keep the resource alive. */
  readonly refCount: RefCount;
  /** The stream in whose order the resource came to exist. */
  readonly home: StreamState | undefined;
  /** Its first contents are in place from this point on. */
  ready: ReadyEvent | undefined;
  streams: StreamState[];
  /** A stream whose next use needs no bookkeeping. */
  lastStream: StreamState | undefined;
  /** The latest host copy that has parts yet to enqueue. Later work must not overtake it. */
  pendingTransfer: Transfer | undefined;
  /** Ranges that work which is not enqueued yet will write. */
  pendingWrites: readonly PendingWrite[] | undefined;
  /** Whether streams take turns at it, in the order of their uses. That includes replays of graphs. */
  isExclusive = false;
  /** How many graphs hold it. */
  graphs = 0;

  constructor(refCount: RefCount, home?: StreamState) {
    this.refCount = refCount;
    this.home = home;
    this.streams = home ? [home] : [];
    this.lastStream = home;
  }

  activeStreams(): StreamState[] {
    return this.streams.filter(({ retired }) => !retired);
  }
}
