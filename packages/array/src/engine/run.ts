// Enqueues the jobs of an evaluation.
import { ArgumentError, type Memory } from '@warpline/core';
import { type Failure, isStored, type Node } from '../graph/node.ts';
import { Storage, type Verdict } from '../graph/storage.ts';
import type { ArrayDevice, Bindings } from './device.ts';
import { type AnyJob, isPlain, type Job, partsOf, type Schedule } from './jobs.ts';
import type { Plan } from './plans.ts';

/** Has each result wait for the checks that it rests on: this run's, and those of its inputs. */
function attachVerdicts(
  plan: Plan,
  inputs: readonly Storage[],
  results: readonly Storage[],
  flags: Memory | undefined,
): void {
  const raised = flags?.read();
  raised?.catch(() => {});
  for (const [at, result] of results.entries()) {
    const { leaves, checks } = plan.dependenciesOf(at);
    const verdicts: Verdict[] = leaves.flatMap((leaf) => inputs[leaf]?.verdict ?? []);
    if (raised && checks.length > 0) {
      const judge = (values: ArrayLike<number | bigint>): Error | undefined => {
        const failed = checks.find((check) => values[check]);
        if (failed === undefined) return undefined;
        const failure = plan.failures[failed] as Failure;
        if (typeof failure === 'function') return failure(values[failed] as bigint);
        return new ArgumentError(...failure);
      };
      verdicts.push(raised.then(judge, (error: Error) => error));
    }
    if (verdicts.length > 0) result.dependOn(verdicts);
  }
}

function disposeAll(outputs: readonly Memory[]): void {
  for (const memory of outputs) memory.dispose();
}

const memoryOf = ({ memory }: Storage): Memory => memory;

/** What a job reads, and new memory for what it writes, which the caller owns. */
function bind(device: ArrayDevice, job: Job, plan: Plan, inputs: readonly Storage[]): Bindings {
  const read = inputs.map(memoryOf);
  const outputs = new Array<Memory>(plan.outputs.length);
  let made = 0;
  try {
    for (const { dtype, length } of plan.outputs) {
      outputs[made] = device.alloc(dtype, length);
      made++;
    }
  } catch (error) {
    disposeAll(outputs.slice(0, made));
    throw error;
  }
  return { inputs: read, outputs, scalars: job.segment.scalars };
}

/** Gives the storage of each target, retained. */
function runJob(device: ArrayDevice, job: Job, plan: Plan, inputs: readonly Storage[]): Storage[] {
  const bindings = bind(device, job, plan, inputs);
  try {
    plan.executable.run(bindings);
  } catch (error) {
    disposeAll(bindings.outputs);
    throw error;
  }
  return toResults(device, plan, inputs, bindings.outputs);
}

/** As `runJob`, for a plan whose executable has `runInTurns`. */
async function runJobInTurns(
  device: ArrayDevice,
  job: Job,
  plan: Plan,
  inputs: readonly Storage[],
): Promise<Storage[]> {
  const bindings = bind(device, job, plan, inputs);
  try {
    await plan.executable.runInTurns?.(bindings);
  } catch (error) {
    disposeAll(bindings.outputs);
    throw error;
  }
  return toResults(device, plan, inputs, bindings.outputs);
}

function toResults(
  device: ArrayDevice,
  plan: Plan,
  inputs: readonly Storage[],
  outputs: readonly Memory[],
): Storage[] {
  const flags = plan.failures.length > 0 ? outputs.at(-1) : undefined;
  const values = flags ? outputs.slice(0, -1) : outputs;
  const results = values.map((memory) => new Storage(device, memory.dtype, memory).retain());
  if (flags || inputs.some(({ verdict }) => verdict)) attachVerdicts(plan, inputs, results, flags);
  flags?.dispose();
  return results;
}

const storageOf = ({ source }: Node): Storage => source as Storage;

/** Runs a schedule that `isDirect`, and gives what `Run.finish` does. It spares that one's bookkeeping. */
export function runDirectly(
  device: ArrayDevice,
  { jobs, nodes }: Schedule,
  plan: Plan,
  keep: boolean,
): Storage[] {
  const job = jobs[0] as Job;
  const results = runJob(device, job, plan, job.segment.leaves.map(storageOf));
  for (const node of nodes) node.wasComputed = true;
  if (keep)
    for (let at = 0; at < results.length; at++) job.targets[at]?.replace(results[at] as Storage);
  return results;
}

/**
 * The jobs of a schedule, enqueued one by one. It holds the memory that they read, so the graph may
 * change between them. A value that only passes from one job to another is freed after its last
 * reader, so a long chain needs no more memory than a short one.
 */
export class Run implements Disposable {
  readonly #device: ArrayDevice;
  readonly #roots: readonly Node[];
  readonly #schedule: Schedule;
  readonly #values = new Map<Node, Storage>();
  /** How often each value is still to be read. The results count once more, so that they stay. */
  readonly #readers = new Map<Node, number>();
  /** The jobs that have not run, the next one last. */
  readonly #rest: AnyJob[];

  constructor(device: ArrayDevice, roots: readonly Node[], schedule: Schedule) {
    this.#device = device;
    this.#roots = roots;
    this.#schedule = schedule;
    this.#rest = schedule.jobs.toReversed();
    for (const job of schedule.jobs) this.#willRead(job.inputs);
    for (const node of this.#readers.keys()) {
      if (isStored(node)) this.#values.set(node, storageOf(node).retain());
    }
    this.#willRead([...roots, ...schedule.reused]);
  }

  #willRead(nodes: readonly Node[]): void {
    for (const node of nodes) this.#readers.set(node, (this.#readers.get(node) ?? 0) + 1);
  }

  #hasRead(nodes: readonly Node[]): void {
    for (const node of nodes) {
      const left = (this.#readers.get(node) as number) - 1;
      if (left > 0) this.#readers.set(node, left);
      else {
        this.#readers.delete(node);
        this.#values.get(node)?.release();
        this.#values.delete(node);
      }
    }
  }

  /** Up to `count` of the jobs that have not run. Sequences are taken apart only as they come up. */
  upcoming(count: number): Job[] {
    const rest = this.#rest;
    const jobs: Job[] = [];
    while (jobs.length < Math.min(count, rest.length)) {
      const at = rest.length - 1 - jobs.length;
      const job = rest[at] as AnyJob;
      if (isPlain(job)) {
        jobs.push(job);
        continue;
      }
      const parts = partsOf(job);
      job.segment.hasRun = true;
      for (const { inputs } of parts) this.#willRead(inputs);
      this.#hasRead(job.inputs);
      const [, ...earlier] = rest.splice(at);
      for (const each of [...parts.reverse(), ...earlier]) rest.push(each);
    }
    return jobs;
  }

  /** Enqueues the next job. If that throws, it is still the next. */
  advance(plan: Plan): void {
    const job = this.#rest.at(-1) as Job;
    this.#record(job, runJob(this.#device, job, plan, this.#inputsOf(job)));
  }

  /** As `advance`, for a plan whose executable has `runInTurns`. */
  async advanceInTurns(plan: Plan): Promise<void> {
    const job = this.#rest.at(-1) as Job;
    this.#record(job, await runJobInTurns(this.#device, job, plan, this.#inputsOf(job)));
  }

  #inputsOf({ inputs }: Job): Storage[] {
    return inputs.map((leaf) => this.#values.get(leaf) as Storage);
  }

  #record(job: Job, results: readonly Storage[]): void {
    const values = this.#values;
    for (const [at, result] of results.entries()) {
      const target = job.targets[at] as Node;
      target.wasComputed = true;
      values.set(target, result);
    }
    this.#rest.pop();
    this.#hasRead(job.inputs);
  }

  /** Gives the storage of each root, retained. With `keep` the roots hold on to it too. */
  finish(keep: boolean): Storage[] {
    const { reused, nodes } = this.#schedule;
    const resultOf = (node: Node): Storage =>
      isStored(node) ? storageOf(node) : (this.#values.get(node) as Storage);
    const results = this.#roots.map((root) => resultOf(root).retain());
    for (const node of keep ? [...this.#roots, ...reused] : reused) {
      if (!isStored(node)) node.replace(resultOf(node));
    }
    for (const node of nodes) {
      node.wasComputed = true;
      node.measure();
    }
    return results;
  }

  [Symbol.dispose](): void {
    for (const storage of this.#values.values()) storage.release();
    this.#values.clear();
  }
}
