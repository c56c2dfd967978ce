// Synchronizing a whole CUDA context spoils every capture that is open in it, on any thread, and
// cublasDestroy does that. So a thread holds its ledger's lock while it captures, and one that is
// about to make such a call holds them all. A lock has its holder's thread, negated for the latter.
import type { Backend } from '../native/backend.ts';
import type { Ledger } from './ledger.ts';
import { findLedgers, isRunning, ownLedger, ownThread } from './ledgers.ts';

const FREE = 0;
/** The holder may be waiting for this thread, and a spoiled capture is better than a deadlock. */
const LONGEST_WAIT_MS = 2000;

/** Waits a moment for a lock's holder, or frees the lock of a dead one. False past the deadline. */
function giveWay(ledger: Ledger, holder: number, deadline: number): boolean {
  if (!isRunning(Math.abs(holder))) ledger.passLock(holder, FREE);
  else if (performance.now() > deadline) return false;
  else Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.2);
  return true;
}

function lock(ledger: Ledger, as: number, deadline: number): boolean {
  for (;;) {
    const holder = ledger.passLock(FREE, as);
    if (holder === FREE) return true;
    if (!giveWay(ledger, holder, deadline)) return false;
  }
}

let hasCaptured = false;

/** For a thread whose ledger may be newer than the list of one that holds all the locks. */
function awaitSynchronizers(backend: Backend, deadline: number): void {
  for (const ledger of findLedgers(backend)) {
    let holder = ledger.passLock(FREE, FREE);
    while (holder < 0 && giveWay(ledger, holder, deadline)) holder = ledger.passLock(FREE, FREE);
  }
}

/** Runs a capture, from its beginning to its end. */
export function asCapture<R>(backend: Backend, work: () => R): R {
  const ledger = ownLedger(backend);
  if (!ledger) return work();
  const deadline = performance.now() + LONGEST_WAIT_MS;
  if (!hasCaptured) awaitSynchronizers(backend, deadline);
  hasCaptured = true;
  lock(ledger, ownThread(), deadline);
  try {
    return work();
  } finally {
    ledger.passLock(ownThread(), FREE);
  }
}

/**
 * Runs `work`, which may synchronize a whole context, at a moment when no thread is capturing.
 * Where none comes soon, it is run all the same and told so.
 */
export function betweenCaptures<R>(backend: Backend, work: (isSafe: boolean) => R): R {
  // With a ledger of its own it holds at least one lock, which newer threads can see.
  ownLedger(backend);
  const deadline = performance.now() + LONGEST_WAIT_MS;
  for (;;) {
    const ledgers = findLedgers(backend);
    try {
      const isSafe = ledgers.every((ledger) => lock(ledger, -ownThread(), deadline));
      if (!isSafe || findLedgers(backend).length === ledgers.length) return work(isSafe);
    } finally {
      for (const ledger of ledgers) ledger.passLock(-ownThread(), FREE);
    }
  }
}
