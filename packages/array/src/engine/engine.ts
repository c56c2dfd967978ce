import { setImmediate } from 'node:timers/promises';
import { OutOfMemoryError, WarplineError } from '@warpline/core';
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

type Obstacle = Schedule | OutOfMemoryError;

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
    const first = this.#tryToRun(roots, keep);
    const results = Array.isArray(first) ? first : await this.#runWhenReady(roots, keep, first);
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

  /** Gives what is in the way instead: a schedule with a plan that is not built, or a lack of memory. */
  #tryToRun(roots: readonly Node[], keep: boolean): Storage[] | Obstacle {
    this.checkOpen();
    this.device.checkUsable();
    const scheduled = schedule(roots);
    const plans = scheduled.jobs.map((job) => this.#plans.find(job));
    if (plans.includes(undefined)) return scheduled;
    try {
      const results = runJobs(this.device, roots, scheduled, plans as Plan[]);
      if (keep)
        for (let at = 0; at < roots.length; at++) roots[at]?.replace(results[at] as Storage);
      return results;
    } catch (error) {
      if (error instanceof OutOfMemoryError) return error;
      throw error;
    }
  }

  /** Other evaluations change the graph during each wait, so it is scheduled anew after it. */
  async #runWhenReady(roots: readonly Node[], keep: boolean, first: Obstacle): Promise<Storage[]> {
    for (const root of roots) root.retain();
    try {
      const retry = (): Storage[] | Obstacle => this.#tryToRun(roots, keep);
      let hasYielded = false;
      let outcome: Storage[] | Obstacle = first;
      while (!Array.isArray(outcome)) {
        if (outcome instanceof OutOfMemoryError) {
          if (hasYielded) throw outcome;
          // Arrays that were dropped in this turn of the event loop can be collected in the next.
          await setImmediate();
          hasYielded = true;
          outcome = retry();
        } else outcome = await this.#plans.prepare(outcome.jobs, retry);
      }
      return outcome;
    } finally {
      for (const root of roots) root.release();
    }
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
