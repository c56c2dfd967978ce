import type { Backend, NativeResult } from '../native/backend.ts';
import type { Signature } from '../native/signature.ts';
import { areFreesPostponed } from '../ownership.ts';
import { betweenCaptures } from './capture-lock.ts';
import { ARGUMENT_COUNT, type Calls, type Ledger, type Stage, type Unchecked } from './ledger.ts';
import { withAbandonedLedgers } from './ledgers.ts';

const SIGNATURE: Signature = { parameters: Array(ARGUMENT_COUNT).fill('u64'), result: 'i32' };

/** Makes the calls that ledgers list. */
class Executor {
  readonly #backend: Backend;
  readonly #functions = new Map<bigint, Unchecked>();

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  carryOut(ledgers: readonly Ledger[], stage: Stage): void {
    for (const ledger of ledgers) {
      for (const { slot, calls } of ledger.entries(stage)) {
        const [, , call, ...args] = calls;
        if (this.#enter(calls) === 0) ledger.removeAndCall(slot, this.#bind(call), args);
        else ledger.remove(slot);
      }
    }
  }

  /** Whether all the work of a ledger's thread has ended. */
  isIdle(ledger: Ledger): boolean {
    const probes = ledger.entries('idle');
    for (const { calls } of probes) {
      const [, , call, ...args] = calls;
      if (this.#enter(calls) !== 0 || this.#bind(call)(...args) !== 0) return false;
    }
    // These go first, so that none is left to ask about a thing that is gone.
    for (const { slot } of probes) ledger.remove(slot);
    return true;
  }

  #enter([enter, scope]: Calls): NativeResult {
    return enter === 0n ? 0 : this.#bind(enter)(scope, ...Array(ARGUMENT_COUNT - 1).fill(0n));
  }

  #bind(address: bigint): Unchecked {
    const bound = this.#functions.get(address) ?? this.#backend.bind(address, SIGNATURE);
    this.#functions.set(address, bound);
    return bound;
  }
}

/** Releases what ended Workers have left. It blocks, and may change thread-local native state. */
export function settleEstates(backend: Backend): void {
  if (areFreesPostponed()) return;
  const executor = new Executor(backend);
  withAbandonedLedgers(backend, (ledgers) => {
    // All of them first: while any capture is open, a release cannot wait for the device.
    executor.carryOut(ledgers, 'interrupt');
    const idle = ledgers.filter((ledger) => executor.isIdle(ledger));
    executor.carryOut(idle, 'contents');
    const synchronizes = (ledger: Ledger): boolean => ledger.entries('synchronizing').length > 0;
    if (idle.some(synchronizes))
      betweenCaptures(backend, (isSafe) => isSafe && executor.carryOut(idle, 'synchronizing'));
    const ready = idle.filter((ledger) => !synchronizes(ledger));
    executor.carryOut(ready, 'containers');
    executor.carryOut(ready, 'root');
    return ready;
  });
}
