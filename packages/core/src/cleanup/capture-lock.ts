// Synchronizing a whole CUDA context spoils every capture that is open in it, on any thread, and
// cublasDestroy does that. So a thread holds its list's lock while it captures, and one that is
// about to make such a call holds them all. A lock has its holder's thread, negated for the latter.
import type { Backend } from '../native/backend.ts';
import type { CleanupList } from './cleanup-list.ts';
import { findCleanupLists, isRunning, ownCleanupList, ownThread } from './cleanup-lists.ts';

const FREE = 0;
/** The holder may be waiting for this thread, and a spoiled capture is better than a deadlock. */
const LONGEST_WAIT_MS = 2000;

/** Waits a moment for a lock's holder, or frees the lock of a dead one. False past the deadline. */
function giveWay(list: CleanupList, holder: number, deadline: number): boolean {
  if (!isRunning(Math.abs(holder))) list.exchangeLock(holder, FREE);
  else if (performance.now() > deadline) return false;
  else Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.2);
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

/** For a thread whose list may be newer than the list of one that holds all the locks. */
function awaitSynchronizers(backend: Backend, deadline: number): void {
  for (const list of findCleanupLists(backend)) {
    let holder = list.exchangeLock(FREE, FREE);
    while (holder < 0 && giveWay(list, holder, deadline)) holder = list.exchangeLock(FREE, FREE);
  }
}

/** Runs a capture, from its beginning to its end. */
export function asCapture<R>(backend: Backend, work: () => R): R {
  const list = ownCleanupList(backend);
  if (!list) return work();
  const deadline = performance.now() + LONGEST_WAIT_MS;
  if (!hasCaptured) awaitSynchronizers(backend, deadline);
  hasCaptured = true;
  lock(list, ownThread(), deadline);
  try {
    return work();
  } finally {
    list.exchangeLock(ownThread(), FREE);
  }
}

/**
 * Runs `work`, which may synchronize a whole context, at a moment when no thread is capturing.
 * Where none comes soon, it is run all the same and told so.
 */
export function betweenCaptures<R>(backend: Backend, work: (isSafe: boolean) => R): R {
  // With a list of its own it holds at least one lock, which newer threads can see.
  ownCleanupList(backend);
  const deadline = performance.now() + LONGEST_WAIT_MS;
  for (;;) {
    const lists = findCleanupLists(backend);
    try {
      const isSafe = lists.every((list) => lock(list, -ownThread(), deadline));
      if (!isSafe || findCleanupLists(backend).length === lists.length) return work(isSafe);
    } finally {
      for (const list of lists) list.exchangeLock(-ownThread(), FREE);
    }
  }
}
