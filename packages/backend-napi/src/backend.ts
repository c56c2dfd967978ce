import { availableParallelism } from 'node:os';
import type { Backend } from '@warpline/core';
import { createThreadPool } from '@warpline/core/internal';
import { COPY_PURPOSES, encodeSignature, loadAddon } from './addon.ts';

/** Enough to come near the speed of a PCIe 5 bus. */
const MOST_COPY_THREADS = 12;
/** A copy of this size is no reason to start threads. */
const SMALL_COPY_BYTES = 64 * 1024;

function createBackend(): Backend {
  // Leave some cores free, because a copy has to wait for any helper that is descheduled.
  const copyHelpers = Math.min(Math.ceil(0.75 * availableParallelism()), MOST_COPY_THREADS) - 1;
  const helpersFor = (byteLength: number): number => (byteLength > SMALL_COPY_BYTES ? ((globalThis as { KNOBS?: Record<string, number> }).KNOBS?.helpers ?? copyHelpers) : 0);
  const addon = loadAddon();
  // `process.exit` runs no clean-up hooks, and would destroy a library under a running call.
  process.once('exit', addon.stopThreads);

  return {
    name: 'napi',
    open(path) {
      const library = addon.open(path);
      return { symbol: (name) => addon.symbol(library, name) || undefined };
    },
    bind: (address, signature) => addon.bind(address, encodeSignature(signature)),
    bindCall: ({ address, signature, args }) =>
      addon.bindCall(address, encodeSignature(signature), args),
    ...createThreadPool(() => {
      const thread = addon.startThread();
      return async (calls, held) =>
        addon.run(
          thread,
          calls.map(({ address, signature, args, status }) => [
            address,
            encodeSignature(signature),
            args,
            status ?? null,
          ]),
          held?.destroy ?? 0n,
          held?.handle ?? null,
        );
    }),
    addressOf: addon.addressOf,
    copy(target, source, byteLength, bypassCache) {
      const purpose = COPY_PURPOSES[bypassCache ? 'short upload' : 'short download'];
      addon.copy(target, source, byteLength, purpose, helpersFor(byteLength));
    },
    startCopy(target, source, byteLength, purpose) {
      const helpers = helpersFor(byteLength);
      const knobs = (globalThis as { KNOBS?: Record<string, number> }).KNOBS;
      if (knobs) addon.finishCopy(knobs.last ?? 0, knobs.small ?? 2 ** 15, knobs.piece ?? 2 ** 16);
      const job = addon.startCopy(target, source, byteLength, knobs?.loop ?? COPY_PURPOSES[purpose], helpers);
      if (knobs) knobs.last = job ^ 1;
      return () => addon.finishCopy(job);
    },
    copyThreads: copyHelpers + 1,
    view: addon.view,
    revoke: addon.revoke,
    readString: addon.readString,
  };
}

let backend: Backend | undefined;

/** The N-API backend. Every call returns the same one. Throws where the addon is not built. */
export function loadBackend(): Backend {
  backend ??= createBackend();
  return backend;
}
