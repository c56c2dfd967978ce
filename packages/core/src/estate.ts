// A Worker that is terminated runs no clean-up, and one that ends otherwise may not have disposed
// everything. So each Worker lists what it holds in native memory, and a thread that is still
// running releases what a dead one left.
import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';
import { openLibrary } from './libraries/open.ts';
import type { Backend, NativeCall } from './native/backend.ts';
import { bindInterface } from './native/bind-interface.ts';
import { Ledger } from './native/ledger.ts';

/**
 * When a bequest's call is made. Those of `idle` release nothing: unless each returns zero, the
 * whole estate waits for another time. The others are made in this order.
 */
const STAGES = ['idle', 'contents', 'containers', 'root'] as const;
export type Stage = (typeof STAGES)[number];

/** Threads find each other's ledgers by this name in the process's memory map. */
const MAPPING_NAME = 'warpline-estate-1';
const VACANT = -1;

const libc = {
  memfd_create: { result: 'i32', parameters: ['string', 'u32'] },
  ftruncate: { result: 'i32', parameters: ['i32', 'i64'] },
  mmap: { result: 'i64', parameters: ['pointer', 'u64', 'i32', 'i32', 'i32', 'i64'] },
  close: { result: 'i32', parameters: ['i32'] },
} as const;
const MFD_CLOEXEC = 1;
const PROT_READ_WRITE = 3;
const MAP_PRIVATE = 2;

const hasProcfs = (): boolean => process.platform === 'linux' && existsSync('/proc/thread-self');
const ownThread = (): number => Number(readlinkSync('/proc/thread-self').split('/').pop());

/** Ledgers are never unmapped, since another thread may be looking. A vacant one is used again. */
function findLedgers(backend: Backend): Ledger[] {
  return readFileSync('/proc/self/maps', 'latin1')
    .split('\n')
    .filter((line) => line.includes(`/memfd:${MAPPING_NAME} `))
    .map((line) => new Ledger(backend, BigInt(`0x${line.slice(0, line.indexOf('-'))}`)));
}

function mapLedger(backend: Backend): Ledger | undefined {
  const c = bindInterface(openLibrary(backend, 'The C library', ['libc.so.6', 'libc.so']), libc);
  const file = c.memfd_create(MAPPING_NAME, MFD_CLOEXEC);
  if (file < 0) return undefined;
  const isSized = c.ftruncate(file, Ledger.BYTES) === 0;
  const address = isSized ? c.mmap(null, Ledger.BYTES, PROT_READ_WRITE, MAP_PRIVATE, file, 0) : -1n;
  c.close(file);
  return address === -1n ? undefined : new Ledger(backend, address);
}

function openLedger(backend: Backend): Ledger | undefined {
  if (!hasProcfs()) return undefined;
  const thread = ownThread();
  const vacant = findLedgers(backend).find((ledger) => ledger.passOn(VACANT, thread));
  if (vacant) return vacant;
  const fresh = mapLedger(backend);
  fresh?.passOn(0, thread);
  return fresh;
}

let own: { readonly ledger: Ledger | undefined } | undefined;

/** Whether this thread can end while the process goes on. */
export const leavesEstate: boolean = !isMainThread;

/**
 * Has `enter` and then `call` made for this Worker, should it end first. Each takes one integer or
 * address. Gives the function that withdraws the bequest: call it once, before you do the release.
 */
export function bequeath(
  backend: Backend,
  stage: Stage,
  call: NativeCall,
  enter?: NativeCall,
): (() => void) | undefined {
  own ??= { ledger: openLedger(backend) };
  const { ledger } = own;
  const wordsOf = (each?: NativeCall): [bigint, bigint] =>
    each ? [each.address, BigInt(each.args[0] as bigint | number)] : [0n, 0n];
  const slot = ledger?.add(STAGES.indexOf(stage) + 1, [...wordsOf(enter), ...wordsOf(call)]);
  return slot === undefined ? undefined : () => ledger?.remove(slot);
}

/** Returns false where the estate is not yet idle. */
function settle(backend: Backend, ledger: Ledger): boolean {
  const functions = new Map<bigint, ReturnType<Backend['bind']>>();
  function invoke(address: bigint, argument: bigint): unknown {
    if (address === 0n) return 0;
    const bound =
      functions.get(address) ?? backend.bind(address, { parameters: ['u64'], result: 'i32' });
    functions.set(address, bound);
    return bound(argument);
  }
  // The `idle` entries go first of all, so that none is left to ask about a thing that is gone.
  const [probes = [], ...releases] = STAGES.map((_, index) => ledger.entries(index + 1));
  const make = ([enter, scope, call, argument]: readonly bigint[]): unknown =>
    invoke(enter as bigint, scope as bigint) || invoke(call as bigint, argument as bigint);
  if (probes.some(({ words }) => make(words) !== 0)) return false;
  for (const { slot } of probes) ledger.remove(slot);
  for (const { slot, words } of releases.flat()) {
    ledger.remove(slot);
    make(words);
  }
  ledger.clear();
  return true;
}

/** Releases what ended Workers have left. It blocks, and may change thread-local native state. */
export function settleEstates(backend: Backend): void {
  if (!hasProcfs()) return;
  for (const ledger of findLedgers(backend)) {
    const { keeper } = ledger;
    if (keeper <= 0 || existsSync(`/proc/self/task/${keeper}`)) continue;
    if (!ledger.passOn(keeper, ownThread())) continue;
    ledger.passOn(ledger.keeper, settle(backend, ledger) ? VACANT : keeper);
  }
}
