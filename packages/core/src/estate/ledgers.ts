// The ledgers of a process, and which thread keeps each.
import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { openLibrary } from '../libraries/open.ts';
import type { Backend } from '../native/backend.ts';
import { bindInterface } from '../native/bind-interface.ts';
import { Ledger } from './ledger.ts';

/** Threads find each other's ledgers by this name in the process's memory map. It changes with their layout. */
const MAPPING_NAME = 'warpline-estate-2';
const VACANT = 0;

const libc = {
  memfd_create: { result: 'i32', parameters: ['string', 'u32'] },
  ftruncate: { result: 'i32', parameters: ['i32', 'i64'] },
  mmap: { result: 'i64', parameters: ['pointer', 'u64', 'i32', 'i32', 'i32', 'i64'] },
  close: { result: 'i32', parameters: ['i32'] },
} as const;
const MFD_CLOEXEC = 1;
const PROT_READ_WRITE = 3;
const MAP_PRIVATE = 2;

const hasProcfs = (): boolean =>
  process.platform === 'linux' &&
  process.permission?.has('fs.read', '/proc/self/maps') !== false &&
  existsSync('/proc/thread-self');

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

/** Ledgers are never unmapped, since another thread may be looking. A vacant one is used again. */
export function findLedgers(backend: Backend): Ledger[] {
  if (!hasProcfs()) return [];
  return readFileSync('/proc/self/maps', 'latin1')
    .split('\n')
    .filter((line) => line.includes(`/memfd:${MAPPING_NAME} `))
    .map((line) => ledgerAt(backend, BigInt(`0x${line.slice(0, line.indexOf('-'))}`)));
}

function mapLedger(backend: Backend): Ledger | undefined {
  const c = bindInterface(openLibrary(backend, 'The C library', ['libc.so.6', 'libc.so']), libc);
  const file = c.memfd_create(MAPPING_NAME, MFD_CLOEXEC);
  if (file < 0) return undefined;
  const isSized = c.ftruncate(file, Ledger.BYTES) === 0;
  const address = isSized ? c.mmap(null, Ledger.BYTES, PROT_READ_WRITE, MAP_PRIVATE, file, 0) : -1n;
  c.close(file);
  return address === -1n ? undefined : ledgerAt(backend, address);
}

function openLedger(backend: Backend): Ledger | undefined {
  if (!hasProcfs()) return undefined;
  const thread = ownThread();
  const vacant = findLedgers(backend).find((ledger) => ledger.passOn(VACANT, thread));
  if (vacant) return vacant;
  const fresh = mapLedger(backend);
  // A new one is vacant too, and another thread may be quicker.
  return fresh?.passOn(VACANT, thread) === false ? openLedger(backend) : fresh;
}

let own: { readonly ledger: Ledger | undefined } | undefined;

/** This thread's ledger, where the system allows one. */
export function ownLedger(backend: Backend): Ledger | undefined {
  own ??= { ledger: openLedger(backend) };
  return own.ledger;
}

/**
 * Keeps the ledgers of ended threads while `settle` runs. Those that it returns become vacant, and
 * the others are left for another time.
 */
export function withAbandonedLedgers(
  backend: Backend,
  settle: (ledgers: readonly Ledger[]) => readonly Ledger[],
): void {
  if (!hasProcfs()) return;
  const thread = ownThread();
  const formerKeepers = new Map<Ledger, number>();
  try {
    for (const ledger of findLedgers(backend)) {
      const { keeper } = ledger;
      if (keeper === VACANT || isRunning(keeper)) continue;
      if (ledger.passOn(keeper, thread)) formerKeepers.set(ledger, keeper);
    }
    for (const ledger of settle([...formerKeepers.keys()])) {
      ledger.clear();
      formerKeepers.set(ledger, VACANT);
    }
  } finally {
    for (const [ledger, keeper] of formerKeepers) ledger.passOn(thread, keeper);
  }
}
