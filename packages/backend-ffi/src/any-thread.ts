// A Worker takes tens of milliseconds to start. A call that can go to any thread need not wait for one:
// koffi makes it on libuv's pool, whose threads Node joins before the process exits.
import { isMainThread } from 'node:worker_threads';
import type { NativeCall, NativeResult, RunCalls } from '@warpline/core';
import { bind } from './bind.ts';
import { hasDeepAsyncStacks } from './koffi.ts';

interface KoffiFunction {
  /** The last argument is a callback. A function that `bind` has wrapped has no such method. */
  async?(...args: unknown[]): void;
}

/** A backend's `runOnAnyThread`, which falls back on its `run`. */
export function onAnyThread(run: RunCalls): (call: NativeCall) => Promise<NativeResult> {
  return async (call) => {
    // koffi's callback would abort the process in a Worker that is being terminated.
    const native =
      isMainThread && hasDeepAsyncStacks()
        ? (bind(call.address, call.signature) as KoffiFunction)
        : undefined;
    if (!native?.async) return (await run([call]))[0];
    const result = new Promise<NativeResult>((resolve, reject) =>
      native.async?.(...call.args, (error: unknown, value: NativeResult) =>
        error ? reject(error) : resolve(value),
      ),
    );
    // This keeps the views among the arguments alive.
    return result.finally(() => call);
  };
}
