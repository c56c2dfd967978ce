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

function load(stackBytes: number | undefined): Koffi {
  // Turbopack would follow an imported `createRequire` into koffi, and fail with no word of the cure.
  const { createRequire } = process.getBuiltinModule('node:module');
  const library = createRequire(import.meta.url)('koffi') as Koffi;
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
