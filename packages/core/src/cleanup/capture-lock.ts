// Synchronizing a whole CUDA context, as cublasDestroy does, invalidates every stream capture that
// is open in it, on any thread. So each thread's cleanup list has a lock. A thread holds its own
// while it captures, and holds those of all threads while it makes a synchronizing call. The lock
// word is the holder's thread id: positive for a capture, negated for a synchronizing call.
import type { Backend } from '../native/backend.ts';
import type { CleanupList } from './cleanup-list.ts';
import { findCleanupLists, isRunning, ownCleanupList, ownThread } from './cleanup-lists.ts';

const FREE = 0;
/**
 * The holder may be waiting for this thread, and an invalidated capture is better than a deadlock.
 */
const LONGEST_WAIT_MS = 2000;

export function sleepBriefly(): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.2);
}

/** Sleeps briefly, or frees the lock if its holder has died. Returns false past the deadline. */
function giveWay(list: CleanupList, holder: number, deadline: number): boolean {
  if (!isRunning(Math.abs(holder))) list.exchangeLock(holder, FREE);
  else if (performance.now() > deadline) return false;
  else sleepBriefly();
  return true;
}

function lock(list: CleanupList, as: number, deadline: number): boolean {
  for (;;) {
    const holder = list.exchangeLock(FREE, as);
    if (holder === FREE) return true;
    if (!giveWay(list, holder, deadline)) return false;
  }
}

let hasCaptured = false;

/**
 * Waits for synchronizing calls in progress. Needed before a thread's first capture: its list may
 * be so new that the synchronizing thread did not see it, and so has not locked it.
 */
function awaitSynchronizers(backend: Backend, deadline: number): void {
  for (const list of findCleanupLists(backend)) {
    let holder = list.exchangeLock(FREE, FREE);
    while (holder < 0 && giveWay(list, holder, deadline)) holder = list.exchangeLock(FREE, FREE);
  }
}

function unlockAll(lists: readonly CleanupList[]): void {
  for (const list of lists) list.exchangeLock(-ownThread(), FREE);
}

/** Takes the locks of all threads, or else none. */
function lockAll(backend: Backend, waitMs: number): CleanupList[] | undefined {
  // Ensures that there is at least one lock to hold, so that newer threads can see this call.
  ownCleanupList(backend);
  const deadline = performance.now() + waitMs;
  for (;;) {
    const lists = findCleanupLists(backend);
    const isHeld = lists.every((list) => lock(list, -ownThread(), deadline));
    if (isHeld && findCleanupLists(backend).length === lists.length) return lists;
    unlockAll(lists);
    if (!isHeld) return undefined;
  }
}

/** The locks of all threads, while this one has them, and how many calls of `withAllCaptureLocks` are open. */
let held: CleanupList[] | undefined;
let depth = 0;
/** For each synchronizing call that this thread has running in the background, whether it has ended. */
const backgroundCalls = new Set<() => boolean>();

function unlockIfUnused(): void {
  if (depth > 0 || backgroundCalls.size > 0) return;
  unlockAll(held ?? []);
  held = undefined;
}

/** Whether a capture on this thread would first block, until a call in the background has ended. */
export function captureWouldWait(): boolean {
  return [...backgroundCalls].some((hasEnded) => !hasEnded());
}

/** Takes this thread's capture lock, for a whole stream capture. The result gives it back. */
export function takeCaptureLock(backend: Backend): () => void {
  const deadline = performance.now() + LONGEST_WAIT_MS;
  while (captureWouldWait() && performance.now() < deadline) sleepBriefly();
  backgroundCalls.clear();
  unlockIfUnused();
  // A capture that was held back may be made within `withAllCaptureLocks`.
  const list = held ? undefined : ownCleanupList(backend);
  if (!list) return () => {};
  if (!hasCaptured) awaitSynchronizers(backend, deadline);
  hasCaptured = true;
  lock(list, ownThread(), deadline);
  return () => void list.exchangeLock(ownThread(), FREE);
}

/**
 * Runs `work`, which may synchronize a whole context, while no thread is capturing. If the locks
 * cannot be had in time, `work` runs anyway, with `isSafe` false.
 */
export function withAllCaptureLocks<R>(
  backend: Backend,
  work: (isSafe: boolean) => R,
  waitMs = LONGEST_WAIT_MS,
): R {
  held ??= lockAll(backend, waitMs);
  depth++;
  try {
    return work(held !== undefined);
  } finally {
    depth--;
    unlockIfUnused();
  }
}

/**
 * Within `withAllCaptureLocks`, keeps the locks for a synchronizing call on a background thread.
 * `hasEnded` is for a capture on this one, which blocks and so cannot wait for the promise.
 */
export function keepCaptureLocks(call: Promise<unknown>, hasEnded: () => boolean): void {
  const end = (): void => {
    backgroundCalls.delete(hasEnded);
    unlockIfUnused();
  };
  backgroundCalls.add(hasEnded);
  call.then(end, end);
}
