// The body of a background thread: makes each batch of calls and posts the results.
import { parentPort } from 'node:worker_threads';
import type { NativeResult } from '@warpline/core';
import { bind } from './bind.ts';
import { koffi } from './koffi.ts';
import { uninterrupted } from './stop-gate.ts';
import type { Batch } from './thread.ts';

// Compilers recurse deeply.
koffi(16 * 2 ** 20);

/** Node runs a clean-up hook on this thread when it is stopped, which no JavaScript would see. */
function bindHooks() {
  const node = koffi().load(null);
  const libc = process.platform === 'win32' ? koffi().load('msvcrt.dll') : node;
  return {
    env: koffi().node.env,
    add: node.func('int napi_add_env_cleanup_hook(void *, uint64_t, uint64_t)'),
    remove: node.func('int napi_remove_env_cleanup_hook(void *, uint64_t, uint64_t)'),
    memcpy: libc.func('void memcpy(void *, uint64_t, size_t)'),
  };
}

let hooks: ReturnType<typeof bindHooks> | undefined;
/** The function and the handle of the hook that is in place. The handle is zero if there is none. */
const hook = { destroy: 0n, handle: new BigUint64Array(1) };

/**
 * The old hook goes just before a call, which may destroy its object, and the new one comes just after.
 * V8 stops a thread only on entry to a JavaScript function or at a loop's back edge, so neither may come
 * between the three. Calls that go with a `held` give an `int`, and are bound with no function around them.
 */
function run({ calls, held }: Batch): NativeResult[] {
  if (held) hooks ??= uninterrupted(bindHooks);
  return calls.map(({ address, signature, args, status }) => {
    const call = bind(address, signature);
    const { handle } = hook;
    if (handle[0]) hooks?.remove(hooks.env, hook.destroy, handle[0]);
    handle[0] = 0n;
    const result = call(...args);
    if (held && hooks) {
      hook.destroy = held.destroy;
      hooks.memcpy(handle, held.handleAddress, 8);
      if (handle[0]) hooks.add(hooks.env, held.destroy, handle[0]);
    }
    if (status) Atomics.store(status, 0, result as number);
    return result;
  });
}

parentPort?.on('message', (batch: Batch) => parentPort?.postMessage(run(batch)));
