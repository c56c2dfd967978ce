import { availableParallelism } from 'node:os';
import { WarplineError } from '@warpline/core';
import { abortable, checkSignal } from '@warpline/core/library';
import type { Context, Event, Stream } from '@warpline/cuda';
import { awaitCopies, captureAlone, catchHeldBack } from '@warpline/cuda/library';
import type { Algorithm } from './algorithm.ts';
import type { HeldArrays } from './bindings.ts';
import type { HandleState } from './handle-state.ts';
import { Plan } from './plan.ts';
import type { Built, Planner } from './planning/planner.ts';

/** How one algorithm fared. */
export interface PerformanceRecord {
  /** With its compiled code, if it was built. */
  readonly algorithm: Algorithm;
  /** `unsupported` where it would not build or is not known to be right, and `failed` where it would not run. */
  readonly status: 'success' | 'unsupported' | 'overWorkspaceLimit' | 'outOfMemory' | 'failed';
  /** The device's time for one run. It is Infinity unless the status is `success`. */
  readonly milliseconds: number;
  /** What its plan needs; 0 where none was built. */
  readonly workspaceBytes: number;
  /** What went wrong, where something was thrown. */
  readonly error?: WarplineError;
}

/** Where a timing stands, after each algorithm. */
export interface TuningProgress {
  /** How many algorithms have been tried. */
  readonly completed: number;
  /** How many there are to try. */
  readonly total: number;
  /** The outcome of the latest. */
  readonly record: PerformanceRecord;
}

export interface TimingJob {
  readonly state: HandleState;
  /** One that the user cannot dispose meanwhile. */
  readonly gpu: Context;
  readonly planner: Planner;
  readonly held: HeldArrays;
  /** One that nothing else uses. */
  readonly stream: Stream;
  readonly signal: AbortSignal | undefined;
  readonly onProgress: ((progress: TuningProgress) => void) | undefined;
}

const SAMPLES = 5;
/** A sample is as many runs as take about this long, so that the events' own cost is small. */
const SAMPLE_MS = 0.2;
const MOST_RUNS_IN_SAMPLE = 16;
/** An algorithm whose first time is this many times the best is not timed again. */
const HOPELESS = 4;

/** The median of the device's times for `enqueue`. */
async function sample(
  { gpu, stream, signal }: TimingJob,
  enqueue: () => void,
  count: number,
): Promise<number> {
  using first = gpu.createEvent();
  const ends: Event[] = [];
  try {
    while (ends.length < count) ends.push(gpu.createEvent());
    // The first run warms up, and keeps the device busy while the rest are enqueued.
    enqueue();
    first.record(stream);
    for (const end of ends) {
      enqueue();
      end.record(stream);
    }
    await stream.synchronize({ signal });
    const times = ends.map((end, index) => end.millisecondsSince(ends[index - 1] ?? first));
    return times.sort((a, b) => a - b)[count >> 1] as number;
  } finally {
    for (const end of ends) end.dispose();
  }
}

async function timePlan(job: TimingJob, plan: Plan, best: number): Promise<number> {
  const { gpu, stream, held, signal } = job;
  let failure: Error | undefined;
  const fail = (error: Error): void => {
    failure ??= error;
  };
  const run = (): void => plan.run(held.bindings, { stream });
  await awaitCopies(held.arrays, signal);
  const rough = await sample(job, () => catchHeldBack(fail, run), 1);
  if (failure) throw failure;
  if (rough > SAMPLE_MS && rough > HOPELESS * best) return rough;
  const runs = Math.min(Math.ceil(SAMPLE_MS / rough), MOST_RUNS_IN_SAMPLE);
  // A graph is timed free of the host's cost to launch it.
  await awaitCopies(held.arrays, signal);
  using graph = captureAlone(gpu, stream, held.arrays, () => Array.from({ length: runs }, run));
  return (await sample(job, () => graph.launch({ stream }), SAMPLES)) / runs;
}

/** By device: the end of the last timing that has asked for its turn. */
const turns = new Map<number, Promise<void>>();

/**
 * Timings that run at once would disturb each other, and hold their workspaces together.
 * Gives the function that ends the turn.
 */
async function takeTurn({ gpu, signal }: TimingJob): Promise<() => void> {
  const previous = turns.get(gpu.device.ordinal) ?? Promise.resolve();
  let end = (): void => {};
  const ended = new Promise<void>((resolve) => {
    end = resolve;
  });
  turns.set(
    gpu.device.ordinal,
    previous.then(() => ended),
  );
  try {
    await abortable(signal, () => previous);
    return end;
  } catch (error) {
    end();
    throw error;
  }
}

/** Takes over the executable. */
async function timeBuilt(job: TimingJob, built: Built, best: number): Promise<number> {
  const endTurn = await takeTurn(job).catch((error) => {
    job.state.discard(built.executable);
    throw error;
  });
  try {
    using plan = new Plan(job.state, job.planner.graph, built, 'given');
    return await timePlan(job, plan, best);
  } finally {
    endTurn();
  }
}

/** An error that concerns one algorithm. Anything else ends the whole timing. */
function isSetback(error: unknown): error is WarplineError {
  const codes = ['UNSUPPORTED', 'NATIVE_FAILURE', 'OUT_OF_MEMORY'];
  return error instanceof WarplineError && codes.includes(error.code);
}

async function measure(
  job: TimingJob,
  candidate: Algorithm,
  building: Promise<Built | undefined>,
  best: number,
): Promise<PerformanceRecord> {
  const { state, planner } = job;
  let known = { algorithm: candidate, milliseconds: Infinity, workspaceBytes: 0 };
  let status: PerformanceRecord['status'] = 'unsupported';
  try {
    const built = await building;
    if (!built) return { ...known, status };
    known = {
      ...known,
      algorithm: built.algorithm,
      workspaceBytes: built.executable.workspaceBytes,
    };
    status = 'failed';
    if (!planner.fits(built)) {
      state.discard(built.executable);
      return { ...known, status: 'overWorkspaceLimit' };
    }
    return { ...known, status: 'success', milliseconds: await timeBuilt(job, built, best) };
  } catch (error) {
    checkSignal(job.signal);
    if (!isSetback(error)) throw error;
    return { ...known, status: error.code === 'OUT_OF_MEMORY' ? 'outOfMemory' : status, error };
  }
}

/** Times algorithms one by one while the next ones are being built. The fastest comes first. */
export async function timeAlgorithms(
  job: TimingJob,
  algorithms: readonly Algorithm[],
): Promise<PerformanceRecord[]> {
  const records: PerformanceRecord[] = [];
  const ahead: Promise<Built | undefined>[] = [];
  const lookahead = Math.min(availableParallelism(), 8);
  let best = Infinity;
  try {
    for (const [index, algorithm] of algorithms.entries()) {
      checkSignal(job.signal);
      for (const next of algorithms.slice(index + ahead.length, index + lookahead)) {
        const building = job.planner.build(next);
        // Its failure is looked at when its turn comes.
        building.catch(() => {});
        ahead.push(building);
      }
      const record = await measure(
        job,
        algorithm,
        ahead.shift() as Promise<Built | undefined>,
        best,
      );
      best = Math.min(best, record.milliseconds);
      records.push(record);
      job.onProgress?.({ completed: records.length, total: algorithms.length, record });
    }
  } finally {
    for (const left of await Promise.allSettled(ahead)) {
      if (left.status === 'fulfilled' && left.value) job.state.discard(left.value.executable);
    }
  }
  return records.sort((a, b) =>
    a.milliseconds < b.milliseconds ? -1 : Number(a.milliseconds > b.milliseconds),
  );
}
