import { availableParallelism } from 'node:os';
import type { Backend, RunCalls } from './backend.ts';

const inFlight = new Set<unknown[]>();

/** Keeps the views among the arguments alive until the calls have ended. */
function keepingArguments(run: RunCalls): RunCalls {
  return (calls, held) => {
    const kept = [...calls, held];
    inFlight.add(kept);
    return run(calls, held).finally(() => inFlight.delete(kept));
  };
}

/**
 * A backend's `run` and `withThread`, from a way to start one thread. Threads are started as
 * needed, kept for reuse, and given one batch at a time.
 */
export function createThreadPool(startThread: () => RunCalls): Pick<Backend, 'run' | 'withThread'> {
  const limit = Math.min(Math.max(availableParallelism(), 4), 16);
  const idle: RunCalls[] = [];
  const waiting: ((thread: RunCalls) => void)[] = [];
  let started = 0;

  function take(): RunCalls | undefined {
    if (idle.length > 0 || started === limit) return idle.pop();
    const thread = keepingArguments(startThread());
    started++;
    return thread;
  }

  async function withThread<R>(work: (run: RunCalls) => Promise<R>): Promise<R> {
    const thread = take() ?? (await new Promise<RunCalls>((resolve) => waiting.push(resolve)));
    try {
      return await work(thread);
    } finally {
      const next = waiting.shift();
      if (next) next(thread);
      else idle.push(thread);
    }
  }

  return { withThread, run: (calls) => withThread((run) => run(calls)) };
}
