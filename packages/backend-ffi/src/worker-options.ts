import type { WorkerOptions } from 'node:worker_threads';

/** For every Worker of this backend. */
export const WORKER_OPTIONS: WorkerOptions = {
  // The parent's flags, such as --input-type or a loader, need not suit a worker.
  execArgv: [],
  // It prints nothing. Piping its output would add listeners to the parent's, and Node warns of many.
  stdout: true,
  stderr: true,
};
