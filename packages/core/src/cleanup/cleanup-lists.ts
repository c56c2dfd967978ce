// The lists of a process, and which thread keeps each.
import { existsSync, readlinkSync } from 'node:fs';
import type { Backend } from '../native/backend.ts';
import { createMapping, findMappings } from '../native/mappings.ts';
import { CleanupList } from './cleanup-list.ts';

/** It changes with the lists' layout, since a process may have two versions of Warpline. */
const MAPPING_NAME = 'warpline-cleanup-2';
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
const known = new Map<bigint, CleanupList>();

function listAt(backend: Backend, address: bigint): CleanupList {
  const list = known.get(address) ?? new CleanupList(backend, address);
  known.set(address, list);
  return list;
}

/** In the same order for every thread. */
export function findCleanupLists(backend: Backend): CleanupList[] {
  for (const address of findMappings(MAPPING_NAME)) listAt(backend, address);
  return [...known].sort(([a], [b]) => Number(a - b)).map(([, list]) => list);
}

function openList(backend: Backend): CleanupList | undefined {
  for (;;) {
    const vacant = findCleanupLists(backend).find((list) => list.changeOwner(VACANT, ownThread()));
    if (vacant) return vacant;
    const address = createMapping(backend, MAPPING_NAME, CleanupList.BYTES);
    if (address === undefined) return undefined;
    // A new one is vacant too, and another thread may be quicker.
    const fresh = listAt(backend, address);
    if (fresh.changeOwner(VACANT, ownThread())) return fresh;
  }
}

let own: CleanupList | undefined;
let nextTry = 0;

/** This thread's list, where the system allows one. */
export function ownCleanupList(backend: Backend): CleanupList | undefined {
  if (!own && performance.now() >= nextTry) {
    own = openList(backend);
    nextTry = performance.now() + RETRY_MS;
  }
  return own;
}

/**
 * Keeps the lists of ended threads while `settle` runs. Those that it returns become vacant, and
 * the others are left for another time.
 */
export function withAbandonedLists(
  backend: Backend,
  settle: (lists: readonly CleanupList[]) => readonly CleanupList[],
): void {
  const formerOwners = new Map<CleanupList, number>();
  try {
    for (const list of findCleanupLists(backend)) {
      const { owner } = list;
      if (owner === VACANT || isRunning(owner)) continue;
      if (list.changeOwner(owner, ownThread())) formerOwners.set(list, owner);
    }
    for (const list of settle([...formerOwners.keys()])) {
      list.clear();
      formerOwners.set(list, VACANT);
    }
  } finally {
    for (const [list, owner] of formerOwners) list.changeOwner(ownThread(), owner);
  }
}
