import { type WaitOptions, WarplineError } from '@warpline/core';
import { checkOptions, checkSignal } from '@warpline/core/internal';
import { CapturedWork } from '../graphs/captured-work.ts';
import type { Position, Scope } from '../graphs/position.ts';
import type { DevicePlace } from '../memory/device-copy.ts';
import { AccessLog } from './access-log.ts';
import { Timeline, type TimelineStream } from './timeline.ts';
import type { MemoryRange, Usage } from './usage.ts';

/** A stream that joins a capture, where it is ordered or not as it is outside. */
interface JoiningStream extends TimelineStream {
  readonly native: bigint;
  readonly ordering: { readonly timeline: Timeline };
}

/**
 * A graph capture in progress, or that of a conditional node's body within one. Its work is ordered
 * within the graph as it would be outside.
 */
export class Capture {
  /** The stream that it began on, and those that joined through an event. */
  readonly streams = new Map<TimelineStream, Timeline>();
  /** That of the whole graph, which bodies add to. */
  readonly work: CapturedWork;
  /** The arrays that `from` made inside it. */
  readonly uploads: DevicePlace[];
  /** The names of the recorded kernels, under WARPLINE_DEBUG=faults. */
  readonly kernels: Set<string>;
  readonly #enclosing: Capture | undefined;
  readonly #scope: Scope;
  readonly #natives = new Set<unknown>();
  readonly #logs = new Map<Usage, AccessLog>();

  /** A body gives the capture that it lies in, and its own scope. */
  constructor(enclosing?: Capture, scope: Scope = {}) {
    this.#enclosing = enclosing;
    this.#scope = scope;
    this.work = enclosing?.work ?? new CapturedWork();
    this.uploads = enclosing?.uploads ?? [];
    this.kernels = enclosing?.kernels ?? new Set();
  }

  /** Whether it records a conditional's body. */
  get isBody(): boolean {
    return this.#enclosing !== undefined;
  }

  /** Whether the driver is capturing `stream`, for this or for a capture around it. */
  includes(stream: TimelineStream): boolean {
    return this.streams.has(stream) || (this.#enclosing?.includes(stream) ?? false);
  }

  /** Whether any of `handles` is the `CUstream` of one of those. */
  includesAny(handles: readonly unknown[]): boolean {
    if (handles.some((handle) => this.#natives.has(handle))) return true;
    return this.#enclosing?.includesAny(handles) ?? false;
  }

  /** Refuses a stream whose work would land outside the body that is being captured. */
  checkNotEnclosing(stream: TimelineStream): void {
    if (!this.#enclosing?.includes(stream)) return;
    throw new WarplineError(
      'INVALID_STATE',
      "This stream records outside the conditional's body. The body has a stream of its own, " +
        'which is current there: name none, or gpu.stream.',
    );
  }

  join(stream: JoiningStream): void {
    this.#natives.add(stream.native);
    if (!this.streams.has(stream))
      this.streams.set(stream, new Timeline(stream, stream.ordering.timeline.isOrdered));
  }

  order(timeline: Timeline, range: MemoryRange, isWrite: boolean, isForced: boolean): void {
    this.#logs.get(range.usage)?.order(timeline, range, isWrite, isForced);
  }

  note(timeline: Timeline, range: MemoryRange, isWrite: boolean): void {
    const log = this.#logs.get(range.usage) ?? new AccessLog();
    this.#logs.set(range.usage, log);
    log.note(timeline, range, isWrite);
    this.work.addUse({ range, isWrite, position: this.positionOf(timeline) });
  }

  /** Where the work that `timeline` has just been given lies in the graph. */
  positionOf(timeline: Timeline): Position {
    const { epoch } = timeline;
    const clock = this.streams.size > 1 ? timeline.clock() : undefined;
    return { scope: this.#scope, timeline, epoch, clock };
  }

  /** Call once no more is recorded. It gives back the events that were. */
  end(): void {
    for (const timeline of this.streams.values()) timeline.noteEnded(Infinity);
    this.#logs.clear();
  }

  keep(usage: Usage): void {
    this.work.hold(usage);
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
