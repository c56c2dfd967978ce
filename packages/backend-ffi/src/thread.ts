import { on } from 'node:events';
import type { Worker } from 'node:worker_threads';
import type { NativeArgument, NativeCall, NativeResult, RunCalls } from '@warpline/core';
import { koffi } from './koffi.ts';
import { startWorker } from './start-worker.ts';

/** What a background thread is sent. `held` is a `ThreadBound`, with its view as an address. */
export interface Batch {
  readonly calls: readonly NativeCall[];
  readonly held: { readonly destroy: bigint; readonly handleAddress: bigint } | undefined;
}

/**
 * Prepares a call for `postMessage`, which copies views: pointers become addresses, structs are
 * copied. A `status` is shared.
 */
function portable({ address, signature, args, status }: NativeCall): NativeCall {
  const toPortable = (arg: NativeArgument, index: number): NativeArgument => {
    if (!ArrayBuffer.isView(arg)) return arg;
    if (signature.parameters[index] === 'pointer') return koffi().address(arg);
    return new Uint8Array(arg.buffer, arg.byteOffset, arg.byteLength).slice();
  };
  return { address, signature, args: args.map(toPortable), status };
}

/** Under `node --watch`, newer versions of Node post messages of their own from a Worker. */
async function nextReply(worker: Worker): Promise<NativeResult[]> {
  for await (const [message] of on(worker, 'message')) {
    if (Array.isArray(message)) return message;
  }
  throw new Error('The thread ended without a reply');
}

/**
 * A Worker that makes native calls. koffi's own asynchronous calls will not do: they run on libuv's
 * pool, where consecutive calls land on different threads and lose thread-local state.
 */
export function startThread(): RunCalls {
  let worker: Worker | undefined;
  return async (calls, held) => {
    const message: Batch = {
      calls: calls.map(portable),
      held: held && { destroy: held.destroy, handleAddress: koffi().address(held.handle) },
    };
    worker ??= startWorker(new URL('./worker.js', import.meta.url));
    worker.ref();
    worker.postMessage(message);
    try {
      const results = await nextReply(worker);
      worker.unref();
      return results;
    } catch (error) {
      // An error has ended the worker, so the next batch starts another.
      worker = undefined;
      throw error;
    }
  };
}
