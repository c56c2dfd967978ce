// The ledgers of a process, and which thread keeps each.
import { existsSync, readlinkSync } from 'node:fs';
import type { Backend } from '../native/backend.ts';
import { createMapping, findMappings } from '../native/mappings.ts';
import { Ledger } from './ledger.ts';

/** It changes with the ledgers' layout, since a process may have two versions of Warpline. */
const MAPPING_NAME = 'warpline-estate-2';
const VACANT = 0;
/** A try reads the whole memory map, which is too slow for every allocation. */
const RETRY_MS = 1000;

export const isRunning = (thread: number): boolean => existsSync(`/proc/self/task/${thread}`);

let threadId: number | undefined;

export function ownThread(): number {
  threadId ??= Number(readlinkSync('/proc/thread-self').split('/').pop());
  return threadId;
}

/** By address. Each is viewed once, since a terminated FFI Worker must not be making a view. */
const known = new Map<bigint, Ledger>();

function ledgerAt(backend: Backend, address: bigint): Ledger {
  const ledger = known.get(address) ?? new Ledger(backend, address);
  known.set(address, ledger);
  return ledger;
}

/** In the same order for every thread. */
export function findLedgers(backend: Backend): Ledger[] {
  for (const address of findMappings(MAPPING_NAME)) ledgerAt(backend, address);
  return [...known].sort(([a], [b]) => Number(a - b)).map(([, ledger]) => ledger);
}

function openLedger(backend: Backend): Ledger | undefined {
  for (;;) {
    const vacant = findLedgers(backend).find((ledger) => ledger.passOn(VACANT, ownThread()));
    if (vacant) return vacant;
    const address = createMapping(backend, MAPPING_NAME, Ledger.BYTES);
    if (address === undefined) return undefined;
    // A new one is vacant too, and another thread may be quicker.
    const fresh = ledgerAt(backend, address);
    if (fresh.passOn(VACANT, ownThread())) return fresh;
  }
}

let own: Ledger | undefined;
let nextTry = 0;

/** This thread's ledger, where the system allows one. */
export function ownLedger(backend: Backend): Ledger | undefined {
  if (!own && performance.now() >= nextTry) {
    own = openLedger(backend);
    nextTry = performance.now() + RETRY_MS;
  }
  return own;
}

/**
 * Keeps the ledgers of ended threads while `settle` runs. Those that it returns become vacant, and
 * the others are left for another time.
 */
export function withAbandonedLedgers(
  backend: Backend,
  settle: (ledgers: readonly Ledger[]) => readonly Ledger[],
): void {
  const formerKeepers = new Map<Ledger, number>();
  try {
    for (const ledger of findLedgers(backend)) {
      const { keeper } = ledger;
      if (keeper === VACANT || isRunning(keeper)) continue;
      if (ledger.passOn(keeper, ownThread())) formerKeepers.set(ledger, keeper);
    }
    for (const ledger of settle([...formerKeepers.keys()])) {
      ledger.clear();
      formerKeepers.set(ledger, VACANT);
    }
  } finally {
    for (const [ledger, keeper] of formerKeepers) ledger.passOn(ownThread(), keeper);
  }
}
