import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isMainThread } from 'node:worker_threads';
import { guardWorkers, uninterrupted } from './stop-gate.ts';

type Koffi = typeof import('koffi');

let loaded: Koffi | undefined;

/** As much as a background thread has. koffi starts with 128 KiB. */
const ASYNC_STACK_BYTES = 16 * 2 ** 20;

function deepenAsyncStacks(library: Koffi): void {
  try {
    library.config({ async_stack_size: ASYNC_STACK_BYTES });
  } catch {
    // The program has used koffi already, which fixes its settings.
  }
}

/** Whether koffi's own asynchronous calls have as much stack as a background thread. */
export const hasDeepAsyncStacks = (): boolean =>
  (koffi().config().async_stack_size ?? 0) >= ASYNC_STACK_BYTES;

/**
 * koffi's four modules take longer to load than its binary, and only choose one by the platform and
 * its C library. So on the commonest platform that is loaded directly. koffi's version is pinned.
 */
function requireKoffi(): Koffi {
  // Turbopack would follow an imported `createRequire` into koffi, and fail with no word of the cure.
  const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);
  const entry = require.resolve('koffi');
  const binary = join(entry, '../../@koromix/koffi-linux-x64/linux_x64/koffi.node');
  const isGlibcX64 =
    process.platform === 'linux' &&
    process.arch === 'x64' &&
    !existsSync('/lib/ld-musl-x86_64.so.1');
  return require(isGlibcX64 && existsSync(binary) ? binary : entry);
}

function load(stackBytes: number | undefined): Koffi {
  const library = requireKoffi();
  if (stackBytes) library.config({ sync_stack_size: stackBytes });
  else if (isMainThread) deepenAsyncStacks(library);
  // koffi allocates its call stack with the first library. A call by address would crash without.
  library.load(null);
  guardWorkers();
  return library;
}

/**
 * koffi, loaded on first use so that importing this package loads nothing native.
 * `stackBytes` counts only on the first call in a thread, and only for that thread.
 */
export function koffi(stackBytes?: number): Koffi {
  loaded ??= uninterrupted(() => load(stackBytes));
  return loaded;
}
