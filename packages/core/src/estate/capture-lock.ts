// A wait for a whole CUDA context spoils every capture that is open in it, on any thread, and some
// libraries make one when a handle is destroyed. So a thread holds its ledger's lock while it
// captures, and one that is about to make such a call holds them all.
import type { Backend } from '../native/backend.ts';
import type { Ledger } from './ledger.ts';
import { findLedgers, isRunning, ownLedger, ownThread } from './ledgers.ts';

const FREE = 0;
/** The holder may be waiting for this thread, and a spoiled capture is better than a deadlock. */
const LONGEST_WAIT_MS = 2000;

function lock(ledger: Ledger, deadline: number): void {
  for (;;) {
    const holder = ledger.passLock(FREE, ownThread());
    if (holder === FREE || holder === ownThread() || performance.now() > deadline) return;
    if (isRunning(holder)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.2);
    else ledger.passLock(holder, FREE);
  }
}

/** All threads take the locks in the same order. */
function holding<R>(ledgers: readonly Ledger[], work: () => R): R {
  const deadline = performance.now() + LONGEST_WAIT_MS;
  try {
    for (const ledger of ledgers) lock(ledger, deadline);
    return work();
  } finally {
    for (const ledger of ledgers) ledger.passLock(ownThread(), FREE);
  }
}

/** Runs a capture, from its beginning to its end. */
export function asCapture<R>(backend: Backend, work: () => R): R {
  const ledger = ownLedger(backend);
  return holding(ledger ? [ledger] : [], work);
}

/** Runs `work`, which may wait for a whole context, at a moment when no thread is capturing. */
export function betweenCaptures<R>(backend: Backend, work: () => R): R {
  return holding(findLedgers(backend), work);
}
