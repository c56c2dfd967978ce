// The body of a background thread: makes each batch of calls and posts the results.
import { parentPort } from 'node:worker_threads';
import type { NativeCall } from '@warpline/core';
import { bind } from './bind.ts';
import { koffi } from './koffi.ts';

// Compilers recurse deeply.
koffi(16 * 2 ** 20);

parentPort?.on('message', (calls: readonly NativeCall[]) => {
  parentPort?.postMessage(
    calls.map(({ address, signature, args }) => bind(address, signature)(...args)),
  );
});
