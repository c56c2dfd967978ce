// A wait that finishes at once resolves as a microtask, so a loop of such waits would starve the
// event loop. These functions make it yield from time to time.
import { setImmediate } from 'node:timers';

/** How long such waits may run before one must yield to the event loop. */
const LONGEST_TURN_MS = 1;

/** When `maySpin` was first called in this turn of the event loop. */
let turnStart: number | undefined;

function endTurn(): void {
  turnStart = undefined;
}

function timeTurnFrom(start: number): void {
  if (turnStart === undefined) setImmediate(endTurn);
  turnStart = start;
}

/** Whether a wait may still spin, and so finish without yielding to the event loop. */
export function maySpin(now: number): boolean {
  if (turnStart === undefined) timeTurnFrom(now);
  return now - (turnStart as number) < LONGEST_TURN_MS;
}

/**
 * Makes the next wait yield to the event loop, after which unreachable resources can be collected.
 */
export function requestYield(): void {
  timeTurnFrom(-Infinity);
}

/** Await this after a wait that may have finished at once. It yields to the event loop when due. */
export function yieldIfDue(): Promise<void> | undefined {
  return maySpin(performance.now()) ? undefined : new Promise((resolve) => setImmediate(resolve));
}
