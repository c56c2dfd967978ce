import { isMainThread } from 'node:worker_threads';
import type { Backend, NativeLibrary } from '@warpline/core';
import { createThreadPool } from '@warpline/core/internal';
import type { LibraryHandle } from 'koffi';
import { bind } from './bind.ts';
import { copy } from './copy.ts';
import { uninterrupted } from './exit-gate.ts';
import { koffi } from './koffi.ts';
import { startThread } from './thread.ts';

const RTLD_NOW = 2;
const opened = new Map<string, LibraryHandle>();

function load(path: string): LibraryHandle {
  const library = koffi().load(path);
  // koffi unloads a Worker's libraries when it ends, though the library's own threads may be
  // running. A reference that is never given back prevents that.
  if (process.platform === 'win32') {
    koffi().load('kernel32.dll').func('void *LoadLibraryW(str16)')(path);
  } else {
    koffi().load(null).func('void *dlopen(str, int)')(path, RTLD_NOW);
  }
  opened.set(path, library);
  return library;
}

function open(path: string): NativeLibrary {
  const library = opened.get(path) ?? uninterrupted(() => load(path));
  return {
    symbol(name) {
      try {
        return uninterrupted(() => koffi().address(library.symbol(name)));
      } catch {
        return undefined;
      }
    },
  };
}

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

const backend: Backend = {
  name: 'ffi',
  open,
  bind,
  // A Worker that is terminated while it binds aborts the process: see exit-gate.ts.
  bindsAhead: !isMainThread,
  ...createThreadPool(startThread),
  addressOf: (data) => koffi().address(data),
  copy,
  view,
  revoke,
  readString: (address) => koffi().decode.string(address),
};

/** The FFI backend. Every call returns the same one. */
export function loadBackend(): Backend {
  koffi();
  return backend;
}
