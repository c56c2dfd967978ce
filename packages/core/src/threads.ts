/** Loaded late, since it brings Node's streams, which would be a fifth of what the import costs. */
export const workerThreads = (): typeof import('node:worker_threads') =>
  process.getBuiltinModule('node:worker_threads');

let isMainThread: boolean | undefined;

/** Whether this thread can end while the process goes on. */
export function inWorker(): boolean {
  isMainThread ??= workerThreads().isMainThread;
  return !isMainThread;
}
