import { Completion } from '../streams/completion.ts';
import { type Pollable, poller } from '../streams/poller.ts';

/**
 * Settles at the next poll, or at once for a caller that must block. An immediate would not do: a
 * program that calls `stream.query()` in a loop polls, but never lets the event loop turn.
 */
export class NextPoll extends Completion implements Pollable {
  constructor() {
    super();
    poller.watch(this, this);
  }

  isReached(): boolean {
    return true;
  }

  complete(): void {
    this.settle();
  }

  override blockOnce(): void {
    poller.completeThrough(this, this);
  }
}

/** Work that sets the elements of a host array, a slice at a time. */
export interface SlicedConversion {
  /** Converts for a moment, and says whether that was all. What it throws fails the copy. */
  advance(): boolean;
}

/**
 * The steps of a transfer that convert its data. They are part of the transfer, and not awaited
 * before it, so that work which is enqueued meanwhile is still ordered after the write.
 */
export function* convertInTurns(
  conversion: SlicedConversion,
  signal: AbortSignal | undefined,
): Generator<NextPoll, void, void> {
  do {
    yield new NextPoll();
    signal?.throwIfAborted();
  } while (!conversion.advance());
}
