import { clearTimeout, setImmediate, setTimeout } from 'node:timers';

/** A point in the device's work. */
export interface Pollable {
  /** Asks the driver, without running any listener. */
  isReached(): boolean;
  /** Runs the listeners of a point that was reached. */
  complete(): void;
}

/** After a point is added, a wait polls on every turn of the event loop for this long. */
const SPIN_MS = 2;

/** After that, polls are apart by a share of the time waited: up to 8 ms, and 16 after a second. */
function pauseAfter(waitedMs: number): number {
  return Math.max(Math.min(waitedMs / 16, 8), Math.min(waitedMs / 64, 16));
}

/**
 * Detects finished work by polling. A host callback would be slower, and would never come after a
 * GPU fault. The poller keeps Node alive only while something is awaited, not for deferred frees.
 */
class Poller {
  /**
   * Pending points by lane, such as a stream. A lane completes in order, so only its head is
   * polled.
   */
  readonly #lanes = new Map<object, Pollable[]>();
  #waits = 0;
  #lastActivity = 0;
  /**
   * How long the last long wait took. The next is likely to match, so polling is dense around then.
   */
  #usualMs = 0;
  #spinning = false;
  #timer: NodeJS.Timeout | undefined;

  watch(lane: object, point: Pollable): void {
    const points = this.#lanes.get(lane);
    if (points) points.push(point);
    else this.#lanes.set(lane, [point]);
    this.#lastActivity = performance.now();
    this.#schedule();
  }

  /** Completes `point`, which is known to be reached, and all before it in its lane. */
  completeThrough(lane: object, point: Pollable): void {
    const points = this.#lanes.get(lane) ?? [];
    const reached = points.splice(0, points.indexOf(point) + 1);
    if (points.length === 0) this.#lanes.delete(lane);
    for (const earlier of reached) earlier.complete();
  }

  beginWait(): void {
    this.#waits++;
    this.#timer?.ref();
    this.#schedule();
  }

  endWait(): void {
    const quietMs = performance.now() - this.#lastActivity;
    if (quietMs > SPIN_MS) this.#usualMs = quietMs;
    if (--this.#waits === 0) this.#timer?.unref();
  }

  /**
   * Completes the points reached. Those that listeners add wait for the next poll, to keep it
   * short.
   */
  poll(): void {
    const reached: Pollable[] = [];
    for (const [lane, points] of this.#lanes) {
      while (points[0]?.isReached()) reached.push(points.shift() as Pollable);
      if (points.length === 0) this.#lanes.delete(lane);
    }
    for (const point of reached) point.complete();
  }

  #schedule(): void {
    if (this.#spinning || this.#lanes.size === 0) return;
    const quietMs = performance.now() - this.#lastActivity;
    const earlyByMs = this.#usualMs - quietMs;
    // A timer may be late, so none is set for a short gap between the two spells of dense polls.
    const isEndNear = earlyByMs > -SPIN_MS && (earlyByMs < SPIN_MS || this.#usualMs < 3 * SPIN_MS);
    if (this.#waits > 0 && (quietMs < SPIN_MS || isEndNear)) {
      clearTimeout(this.#timer);
      this.#timer = undefined;
      this.#spinning = true;
      setImmediate(this.#tick);
    } else if (!this.#timer) {
      const untilDenseMs = earlyByMs > 0 ? earlyByMs - SPIN_MS : Infinity;
      const pauseMs = Math.min(pauseAfter(quietMs), untilDenseMs);
      this.#timer = setTimeout(this.#tick, Math.max(pauseMs, 1));
      if (this.#waits === 0) this.#timer.unref();
    }
  }

  readonly #tick = (): void => {
    this.#spinning = false;
    this.#timer = undefined;
    this.poll();
    this.#schedule();
  };
}

export const poller: Poller = new Poller();
