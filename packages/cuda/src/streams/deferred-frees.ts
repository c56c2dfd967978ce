import type { WaitableStream } from './waitable-stream.ts';

/** Puts off a free until the device is done with the resource, without blocking the host. */
export interface DeferredFrees {
  /** Runs `action` once the work now in `streams` has ended, or at once if there is none. */
  afterWork(streams: readonly WaitableStream[], action: () => void): void;
  /**
   * Runs `action` when the device and `users` are idle. It is for frees such as `cuMemFreeHost`, in
   * which the driver waits for the whole device under a lock that stalls every thread. If new work
   * keeps arriving, `action` runs anyway after a limited number of waits.
   */
  whenIdle(action: () => void, users?: readonly WaitableStream[]): void;
  /**
   * Runs the `afterWork` and `whenIdle` actions that are ready. They would otherwise pile up in a
   * loop that never awaits.
   */
  pollDeferredFrees(): void;
}
