// Keeps waits that end at once from starving the event loop.
import { setImmediate } from 'node:timers';

/** How long such waits may go on keeping it from turning. */
const LONGEST_TURN_MS = 1;

/** When a wait first lingered in this turn of the event loop. */
let turnStart: number | undefined;

function endTurn(): void {
  turnStart = undefined;
}

function timeTurnFrom(start: number): void {
  if (turnStart === undefined) setImmediate(endTurn);
  turnStart = start;
}

/** Whether a wait may end without a turn of the event loop. */
export function maySpin(now: number): boolean {
  if (turnStart === undefined) timeTurnFrom(now);
  return now - (turnStart as number) < LONGEST_TURN_MS;
}

/** Has the next wait take a turn of the event loop, after which dropped objects can be collected. */
export function demandTurn(): void {
  timeTurnFrom(-Infinity);
}

/** What a wait that may have ended at once awaits last. */
export function turnIfDue(): Promise<void> | undefined {
  return maySpin(performance.now()) ? undefined : new Promise((resolve) => setImmediate(resolve));
}
