// A byte stream moves even an untransferable buffer's memory to a new ArrayBuffer. So the collection
// of a view does not show that its memory is out of use: only the end of its backing store does.
import type { Backend, WatchedView } from '../native/backend.ts';

/** A view's hold on its memory. `release` may be repeated. */
interface Hold {
  readonly peek: WatchedView['peek'];
  release(): void;
}

const holds = new Set<Hold>();

/**
 * A view that calls `release` once nothing views its memory, or sooner through the result's own
 * `release`. Undefined where the backend cannot tell when that is.
 */
export function watchView(
  backend: Backend,
  address: bigint,
  byteLength: number,
  release: () => void,
): { buffer: ArrayBuffer; release(): void } | undefined {
  const releaseOnce = (): void => {
    if (holds.delete(hold)) release();
  };
  const view = backend.watchView?.(address, byteLength, releaseOnce);
  if (!view) return undefined;
  const hold: Hold = { peek: view.peek, release: releaseOnce };
  holds.add(hold);
  return { buffer: view.buffer, release: releaseOnce };
}

/**
 * Runs a garbage collection, and releases the views that it takes. Their backing stores would report
 * that only in a later turn of the event loop. A view that was whole just before had no successor.
 */
export function collectViews(collectGarbage: () => void): void {
  const whole = [...holds].filter((hold) => hold.peek()?.byteLength);
  collectGarbage();
  for (const hold of whole) {
    if (!hold.peek()) hold.release();
  }
}
