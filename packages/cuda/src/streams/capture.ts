import { type WaitOptions, WarplineError } from '@warpline/core';
import { checkOptions, checkSignal } from '@warpline/core/internal';
import type { DevicePlace } from '../memory/device-copy.ts';
import { AccessLog } from './access-log.ts';
import { Timeline, type TimelineStream } from './timeline.ts';
import type { MemoryRange, Usage } from './usage.ts';

/** A stream that joins a capture, where it is ordered or not as it is outside. */
interface JoiningStream extends TimelineStream {
  readonly ordering: { readonly timeline: Timeline };
}

/** A graph capture in progress. Its work is ordered within the graph as it would be outside. */
export class Capture {
  /** The stream that it began on, and those that joined through an event. */
  readonly streams = new Map<TimelineStream, Timeline>();
  /** Everything that the recorded work uses. Each is held until `releaseAll`. */
  readonly usages = new Set<Usage>();
  /** What a replay reads and writes. */
  readonly reads = new Set<MemoryRange>();
  readonly writes = new Set<MemoryRange>();
  /** The arrays that `from` made inside it. */
  readonly uploads: DevicePlace[] = [];
  readonly #logs = new Map<Usage, AccessLog>();
  /** The names of the recorded kernels, under WARPLINE_DEBUG=faults. */
  readonly kernels = new Set<string>();

  join(stream: JoiningStream): void {
    if (!this.streams.has(stream))
      this.streams.set(stream, new Timeline(stream, stream.ordering.timeline.isOrdered));
  }

  order(timeline: Timeline, range: MemoryRange, isWrite: boolean, isForced: boolean): void {
    this.keep(range.usage);
    this.#logs.get(range.usage)?.order(timeline, range, isWrite, isForced);
  }

  note(timeline: Timeline, range: MemoryRange, isWrite: boolean): void {
    const log = this.#logs.get(range.usage) ?? new AccessLog();
    this.#logs.set(range.usage, log);
    log.note(timeline, range, isWrite);
    (isWrite ? this.writes : this.reads).add(range);
  }

  /** Call once no more is recorded. It gives back the events that were. */
  end(): void {
    for (const timeline of this.streams.values()) timeline.noteEnded(Infinity);
    this.#logs.clear();
  }

  keep(usage: Usage): void {
    if (this.usages.has(usage)) return;
    this.usages.add(usage);
    usage.refCount.retain();
    usage.graphs++;
  }

  releaseAll(): void {
    for (const usage of this.usages) {
      usage.graphs--;
      usage.refCount.release();
    }
    this.usages.clear();
  }
}

/** A capture's callback is synchronous, so a thread has at most one. */
export const capturing: { current: Capture | undefined } = { current: undefined };

/** Refuses what cannot be recorded into a graph, before it can spoil the capture. */
export function checkNotCapturing(operation: string): void {
  if (capturing.current) {
    throw new WarplineError(
      'INVALID_STATE',
      `${operation} is not possible inside capture(), where work is recorded and not run. ` +
        'Do it before or after.',
    );
  }
}

/** Checks the options of a wait, and gives its signal. */
export function beginWait(options: WaitOptions): AbortSignal | undefined {
  checkOptions(options, 'options', ['signal']);
  checkSignal(options.signal);
  checkNotCapturing('Waiting');
  return options.signal;
}
