import { isMainThread } from 'node:worker_threads';
import { type Backend, WarplineError } from '@warpline/core';
import { createThreadPool } from '@warpline/core/internal';
import { onAnyThread } from './any-thread.ts';
import { bind } from './bind.ts';
import { copy, copyThreads, startCopy } from './copy.ts';
import { koffi } from './koffi.ts';
import { open } from './open.ts';
import { isGuarded, uninterrupted } from './stop-gate.ts';
import { startThread } from './thread.ts';

/** Node marks an external buffer as untransferable by itself. */
function view(address: bigint, byteLength: number): ArrayBuffer {
  if (byteLength === 0) return new ArrayBuffer(0);
  return uninterrupted(() => koffi().view(address, byteLength));
}

function revoke(buffer: ArrayBuffer): boolean {
  const { transfer } = ArrayBuffer.prototype as { transfer?(byteLength: number): ArrayBuffer };
  try {
    if (transfer) transfer.call(buffer, 0);
    // On Node 20 only a byte stream can detach such a buffer: `enqueue` transfers its chunk.
    else
      new ReadableStream({
        type: 'bytes',
        start: (sink) => sink.enqueue(new Uint8Array(buffer, 0, 1)),
      });
  } catch {
    // A version that enforces the untransferable mark would refuse.
  }
  return buffer.byteLength === 0;
}

const pool = createThreadPool(startThread);

const backend: Backend = {
  name: 'ffi',
  open,
  bind,
  // A Worker that is terminated while it binds aborts the process: see stop-gate.ts.
  bindsAhead: !isMainThread,
  ...pool,
  runOnAnyThread: onAnyThread(pool.run),
  addressOf: (data) => koffi().address(data),
  copy,
  startCopy,
  copyThreads,
  view,
  revoke,
  readString: (address) => koffi().decode.string(address),
};

/** The FFI backend. Every call returns the same one. In a Worker, the parent must have loaded it first. */
export function loadBackend(): Backend {
  if (!isGuarded()) {
    throw new WarplineError(
      'LOAD_FAILED',
      'In a Worker, FFI can survive a termination only if the parent has loaded it first. Before you ' +
        "start the Worker, `await resolveBackend('ffi')` there, from @warpline/cuda/raw. Or use the 'napi' backend.",
    );
  }
  koffi();
  return backend;
}
