// Enqueues the jobs of an evaluation.
import { ArgumentError, type Memory } from '@warpline/core';
import type { Failure, Node } from '../graph/node.ts';
import { Storage, type Verdict } from '../graph/storage.ts';
import type { ArrayDevice } from './device.ts';
import type { Job, Schedule } from './jobs.ts';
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
      const judge = (values: ArrayLike<unknown>): Error | undefined => {
        const failed = checks.find((check) => values[check]);
        if (failed === undefined) return undefined;
        return new ArgumentError(...(plan.failures[failed] as Failure));
      };
      verdicts.push(raised.then(judge, (error: Error) => error));
    }
    if (verdicts.length > 0) result.dependOn(verdicts);
  }
}

/** Gives the storage of each target, retained. */
function runJob(device: ArrayDevice, job: Job, plan: Plan, inputs: readonly Storage[]): Storage[] {
  const outputs: Memory[] = [];
  try {
    for (const { dtype, length } of plan.outputs) outputs.push(device.alloc(dtype, length));
    const { scalars } = job.segment;
    plan.executable.run({ inputs: inputs.map(({ memory }) => memory), outputs, scalars });
  } catch (error) {
    for (const memory of outputs) memory.dispose();
    throw error;
  }
  const flags = plan.failures.length > 0 ? outputs.pop() : undefined;
  const results = outputs.map((memory) => new Storage(device, memory.dtype, memory).retain());
  if (flags || inputs.some(({ verdict }) => verdict)) attachVerdicts(plan, inputs, results, flags);
  flags?.dispose();
  return results;
}

/**
 * Gives the storage of each root, retained. A value that only passes from one job to another is
 * freed after its last reader, so a long chain needs no more memory than a short one.
 */
export function runJobs(
  device: ArrayDevice,
  roots: readonly Node[],
  { jobs, reused, nodes }: Schedule,
  plans: readonly Plan[],
): Storage[] {
  const computed = new Map<Node, Storage>();
  const storageOf = (node: Node): Storage => computed.get(node) ?? (node.source as Storage);
  const lastReaders = new Map<Node, Job | undefined>();
  if (jobs.length > 1) {
    for (const job of jobs) for (const leaf of job.segment.leaves) lastReaders.set(leaf, job);
    for (const node of [...roots, ...reused]) lastReaders.delete(node);
  }
  try {
    for (let at = 0; at < jobs.length; at++) {
      const job = jobs[at] as Job;
      const { leaves } = job.segment;
      const results = runJob(device, job, plans[at] as Plan, leaves.map(storageOf));
      for (let index = 0; index < results.length; index++) {
        const target = job.targets[index] as Node;
        target.wasComputed = true;
        computed.set(target, results[index] as Storage);
      }
      for (const leaf of leaves) {
        if (lastReaders.get(leaf) !== job) continue;
        computed.get(leaf)?.release();
        computed.delete(leaf);
      }
    }
    for (const node of nodes) node.wasComputed = true;
    const results = roots.map((root) => storageOf(root).retain());
    for (const node of reused) node.replace(storageOf(node));
    return results;
  } finally {
    for (const storage of computed.values()) storage.release();
  }
}
