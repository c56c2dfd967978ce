// A wait that finishes at once resolves as a microtask, so a loop of such waits would starve the
// event loop. These functions make it yield from time to time.
import { setImmediate } from 'node:timers';

/** How long such waits may run before one must yield to the event loop. */
const LONGEST_TURN_MS = 1;
/** A wait may spin until a little later, since spinning and then yielding costs less than polling. */
const LATEST_SPIN_MS = 1.25;

/** When `maySpin` was first called in this turn of the event loop. */
let turnStart: number | undefined;
/** Whether the turn was over when `maySpin` was last called. */
let isYieldDue = false;

function endTurn(): void {
  turnStart = undefined;
  isYieldDue = false;
}

function timeTurnFrom(start: number): void {
  if (turnStart === undefined) setImmediate(endTurn);
  turnStart = start;
}

/** Whether a wait may still spin. One that finishes in that way awaits `yieldAfterSpin`. */
export function maySpin(now: number): boolean {
  if (turnStart === undefined) timeTurnFrom(now);
  const elapsedMs = now - (turnStart as number);
  isYieldDue = elapsedMs >= LONGEST_TURN_MS;
  return elapsedMs < LATEST_SPIN_MS;
}

/** As `yieldIfDue`, by the time that `maySpin` was given. It spares a short wait the clock. */
export function yieldAfterSpin(): Promise<void> | undefined {
  return isYieldDue ? new Promise((resolve) => setImmediate(resolve)) : undefined;
}

/**
 * Makes the next wait yield to the event loop, after which unreachable resources can be collected.
 */
export function requestYield(): void {
  timeTurnFrom(-Infinity);
}

/** Await this after a wait that may have finished at once. It yields to the event loop when due. */
export function yieldIfDue(): Promise<void> | undefined {
  maySpin(performance.now());
  return yieldAfterSpin();
}
