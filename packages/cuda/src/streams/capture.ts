import { type WaitOptions, WarplineError } from '@warpline/core';
import { checkOptions, checkSignal } from '@warpline/core/internal';
import type { StreamState } from './stream-state.ts';
import type { Usage } from './usage.ts';

/** A graph capture in progress. */
export class Capture {
  /** The stream that it began on, and those that joined through an event. */
  readonly streams = new Set<StreamState>();
  /** Everything that the recorded work uses. Each is held until `releaseAll`. */
  readonly usages = new Set<Usage>();
  /** The names of the recorded kernels, under WARPLINE_DEBUG=faults. */
  readonly kernels = new Set<string>();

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
