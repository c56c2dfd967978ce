import type { RefCount } from '@warpline/core/internal';
import type { Access, AccessLog } from './access-log.ts';
import type { Fence } from './fence.ts';
import type { PendingTransfer } from './pending-transfer.ts';
import type { Span } from './span.ts';
import type { WaitableStream } from './waitable-stream.ts';

/** Follows the first contents of the arrays that a stream has made lately. It is recorded when first needed. */
export interface ReadyEvent {
  fence?: Fence;
  /** How many arrays rely on it. */
  arrayCount: number;
}

/** A stream in whose order resources are made. Other streams wait for their first contents. */
export interface HomeStream extends WaitableStream {
  /** A list of itself alone, which the resources that it makes share. */
  readonly alone: readonly WaitableStream[];
  readonly ordering: {
    /** Call after enqueueing the first contents of a resource. */
    noteReady(usage: Usage): void;
    /** Records `ready`, unless it has been recorded already. */
    ensureRecorded(ready: ReadyEvent | undefined): void;
  };
}

/** A part of a block of memory, as work reads or writes it. */
export interface MemoryRange extends Span {
  readonly usage: Usage;
  /** Whether even a read of it is ordered as a write. */
  readonly isAlwaysWritten: boolean;
  /** Its entry in the block's log, for the stream that used it last. */
  access: Access | undefined;
}

/** The memory that one piece of work uses. */
export interface Accesses {
  readonly reads: readonly MemoryRange[];
  /** It may read these as well. */
  readonly writes: readonly MemoryRange[];
}

/** Which streams may still touch a resource, and how. `Ordering` keeps it up to date. */
export class Usage {
  /** How many times any has been invalidated. */
  static invalidations = 0;
  /** What a graph holds to keep the resource alive. */
  readonly refCount: RefCount;
  /** The stream in whose order the resource came to exist. */
  readonly home: HomeStream | undefined;
  /** Its first contents are in place from this point on. */
  ready: ReadyEvent | undefined;
  /** The size of its memory, where that is known and fixed. */
  byteLength = Infinity;
  streams: readonly WaitableStream[];
  /** Undefined until work has read or written a range of it. */
  log: AccessLog | undefined;
  /** A stream whose next read, or other use, has nothing to wait for and needs no bookkeeping. */
  freeToRead: WaitableStream | undefined;
  /** The same for a write. */
  freeToWrite: WaitableStream | undefined;
  /** The latest host copy that has parts yet to enqueue. Work that conflicts must not overtake it. */
  pendingTransfer: PendingTransfer | undefined;
  /** Ranges that work which is not enqueued yet will write. */
  pendingWrites: readonly Span[] | undefined;
  /** The failure of held-back work that was to write it, until a use has thrown that or has overwritten it. */
  lostWrite: Error | undefined;
  /** Whether its uses are ordered even on streams that are not, as a workspace's must be. */
  isExclusive = false;
  /** How many graphs hold it. */
  graphs = 0;

  constructor(refCount: RefCount, home?: HomeStream) {
    this.refCount = refCount;
    this.home = home;
    this.streams = home?.alone ?? [];
    this.freeToRead = home;
    this.freeToWrite = home;
  }

  /** All of its memory. */
  wholeRange(isAlwaysWritten = false): MemoryRange {
    return { usage: this, start: 0, end: Infinity, isAlwaysWritten, access: undefined };
  }

  /** Makes every stream's next use take the path that looks for work to wait for. */
  invalidate(): void {
    Usage.invalidations++;
    this.freeToRead = undefined;
    this.freeToWrite = undefined;
  }

  activeStreams(): WaitableStream[] {
    return this.streams.filter(({ retired }) => !retired);
  }
}
