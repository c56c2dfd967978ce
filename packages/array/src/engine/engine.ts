import { WarplineError } from '@warpline/core';
import { yieldIfDue } from '@warpline/core/library';
import type { DefaultFloat } from '../dtypes.ts';
import type { Node } from '../graph/node.ts';
import type { Storage } from '../graph/storage.ts';
import type { ArrayDevice, KernelDescription } from './device.ts';
import { type Schedule, schedule } from './jobs.ts';
import { type Plan, Plans } from './plans.ts';
import { runJobs } from './run.ts';

/** What evaluating some arrays would run. */
export interface Explanation {
  /** In the order in which they run. */
  readonly kernels: readonly KernelDescription[];
  /** The most memory that the kernels of one stretch of operations pass values through. */
  readonly workspaceBytes: number;
}

/** Evaluates the arrays of one `createArrays`. */
export class Engine implements Disposable {
  readonly device: ArrayDevice;
  readonly defaultDType: DefaultFloat;
  /** Set while a `jit` function is traced. It gets the arrays made meanwhile, which have no values. */
  tracedArrays: Disposable[] | undefined;
  isDisposed = false;
  /** How many arrays wait for their shapes. */
  pendingArrays = 0;
  readonly #plans: Plans;

  constructor(device: ArrayDevice, defaultDType: DefaultFloat) {
    this.device = device;
    this.defaultDType = defaultDType;
    this.#plans = new Plans(device);
  }

  checkOpen(): void {
    if (!this.isDisposed) return;
    throw new WarplineError('DISPOSED', 'The result of createArrays has been disposed');
  }

  /** `what` is the subject of the message. */
  checkNotTracing(what: string, cure: string): void {
    if (!this.tracedArrays) return;
    const message = `${what} is not possible inside a jit function, which runs once: ${cure}`;
    throw new WarplineError('INVALID_STATE', message);
  }

  /**
   * Computes distinct nodes, and gives the storage of each, retained. With `keep` the nodes hold on to
   * it too. It rejects where a check has failed.
   */
  async compute(roots: readonly Node[], keep: boolean): Promise<Storage[]> {
    this.checkNotTracing('Evaluating an array', 'return it instead');
    let results = this.#tryToRun(roots, keep);
    if (!Array.isArray(results)) {
      for (const root of roots) root.retain();
      try {
        // Other evaluations change the graph meanwhile, so it is scheduled anew.
        while (!Array.isArray(results)) {
          results = await this.#plans.prepare(results.jobs, () => this.#tryToRun(roots, keep));
        }
      } finally {
        for (const root of roots) root.release();
      }
    }
    try {
      // Memory that nothing refers to any more is found only once the event loop has turned.
      const turn = this.device.backlog() ?? yieldIfDue();
      if (turn) await turn;
      for (const { verdict } of results) {
        const error = verdict && (await verdict);
        if (error) throw error;
      }
      return results;
    } catch (error) {
      for (const storage of results) storage.release();
      throw error;
    }
  }

  /** Gives the schedule instead, where one of its plans has yet to be built. */
  #tryToRun(roots: readonly Node[], keep: boolean): Storage[] | Schedule {
    this.checkOpen();
    this.device.checkUsable();
    const scheduled = schedule(roots);
    const plans = scheduled.jobs.map((job) => this.#plans.find(job));
    if (plans.includes(undefined)) return scheduled;
    const results = runJobs(this.device, roots, scheduled, plans as Plan[]);
    if (keep) for (let at = 0; at < roots.length; at++) roots[at]?.replace(results[at] as Storage);
    return results;
  }

  async explain(roots: readonly Node[]): Promise<Explanation> {
    this.checkOpen();
    const { jobs } = schedule(roots);
    const kernels: KernelDescription[] = [];
    let workspaceBytes = 0;
    for (const job of jobs) {
      const { program } = this.#plans.find(job) ?? (await this.#plans.lower(job));
      for (const step of program.steps) kernels.push(...this.device.describe(step));
      workspaceBytes = Math.max(workspaceBytes, program.workspace.byteLength);
    }
    return { kernels, workspaceBytes };
  }

  [Symbol.dispose](): void {
    if (this.isDisposed) return;
    this.isDisposed = true;
    this.#plans[Symbol.dispose]();
    this.device[Symbol.dispose]();
  }
}

let current: Engine | undefined;

/** The engine of the array function that is running. It is set only until that function's first `await`. */
export function currentEngine(): Engine {
  if (!current) throw new Error('An array function was called outside its namespace');
  return current;
}

export function withEngine<A extends readonly unknown[], R>(
  engine: Engine,
  work: (...args: A) => R,
  args: A,
): R {
  const outer = current;
  current = engine;
  try {
    return work(...args);
  } finally {
    current = outer;
  }
}
