// The body of a background thread: makes each batch of calls and posts the results.
import { parentPort } from 'node:worker_threads';
import type { NativeCall } from '@warpline/core';
import { type BoundFunction, bind } from './bind.ts';
import { koffi } from './koffi.ts';

// Compilers recurse deeply.
koffi(16 * 2 ** 20);

const functions = new Map<string, BoundFunction>();

function functionOf({ address, signature }: NativeCall): BoundFunction {
  const key = `${address}${JSON.stringify(signature)}`;
  const bound = functions.get(key) ?? bind(address, signature);
  functions.set(key, bound);
  return bound;
}

parentPort?.on('message', (calls: readonly NativeCall[]) => {
  parentPort?.postMessage(calls.map((call) => functionOf(call)(...call.args)));
});
