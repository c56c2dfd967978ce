import { Worker, type WorkerOptions } from 'node:worker_threads';

/** Starts a Worker of this backend. What it prints, such as a warning that the parent has given too, is dropped. */
export function startWorker(program: URL, options: WorkerOptions = {}): Worker {
  const worker = new Worker(program, {
    ...options,
    // The parent's flags, such as --input-type or a loader, need not suit a worker.
    execArgv: [],
    // Piping its output would add listeners to the parent's, and Node warns of many.
    stdout: true,
    stderr: true,
  });
  // An open stream that has been given output keeps the process alive, even after `unref`.
  worker.stdout.destroy();
  worker.stderr.destroy();
  return worker;
}
