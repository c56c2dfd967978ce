// Runs a routine of cuSOLVER. Most of them wait for the device on the way, and so need a background thread.
import { type NativeCall, NativeError, type NativeResult } from '@warpline/core';
import { statusName } from '@warpline/core/library';
import type { DeviceArray } from '@warpline/cuda';
import { enqueue, type LibraryStream } from '@warpline/cuda/library';
import { CUresult, rawDriver } from '@warpline/cuda/raw';
import { runsOf } from '../matrices.ts';
import type { Resources } from '../queue.ts';
import { cusolver, failure } from './library.ts';
import type { Argument, Call, Routine, Workspace } from './routines.ts';

/** Between so many calls, the event loop turns and an abort is noticed. */
const CALLS_AT_ONCE = 64;

type Functions = Readonly<Record<string, (...args: Argument[]) => void>>;

export interface Run {
  readonly routine: Routine;
  readonly stream: LibraryStream;
  /** Receives an `info` for each matrix. */
  readonly info: DeviceArray;
  readonly signal: AbortSignal | undefined;
}

/** Sets the handle's stream, and allocates the routine's workspace. */
function setUp({ context, ownGpu, handles }: Resources, { routine, stream, info }: Run) {
  const { count, mostAtOnce, name } = routine;
  const callOf = (first: number, length: number): Call => ({
    ...{ first, length, handles },
    info: info.address + BigInt(4 * first),
  });
  context.makeCurrent();
  const { functions } = cusolver.in(context);
  functions.cusolverDnSetStream(handles.solver, stream.native);
  const byName = functions as unknown as Functions;
  const query = (...args: Argument[]): void => byName[`${name}_bufferSize`]?.(...args);
  // A shorter last call may take another algorithm, which needs more.
  const lengths = new Set([Math.min(count, mostAtOnce), count % mostAtOnce || mostAtOnce]);
  const sizes = [...lengths].map((length) => routine.workspaceSize(callOf(0, length), query));
  const deviceBytes = Math.max(...sizes.map((size) => size.deviceBytes));
  const hostBytes = Math.max(...sizes.map((size) => size.hostBytes));
  const host = hostBytes > 0 ? new Uint8Array(new ArrayBuffer(hostBytes)) : null;
  const memory = stream.alloc(ownGpu, 'u8', Math.max(deviceBytes, 1));
  const workspace: Workspace = { device: memory.address, deviceBytes, host, hostBytes };
  return {
    work: { context, stream, reads: [], writes: [...routine.arrays, info, memory] },
    usesHost: hostBytes > 0 || routine.writesHost === true,
    call: byName[name] as Functions[string],
    argumentsOf: (first: number, length: number): Argument[] =>
      routine.argumentsOf(callOf(first, length), workspace),
    [Symbol.dispose]: () => memory.dispose(),
  };
}

/** With `waits`, it resolves only once the work of the calls has ended. */
async function callInBackground(
  { context }: Resources,
  { routine, stream }: Run,
  calls: readonly NativeCall[],
  waits: boolean,
): Promise<void> {
  const all = waits
    ? [...calls, rawDriver(context.backend).cuStreamSynchronize.prepare(stream.native)]
    : calls;
  const [first, ...rest] = all as [NativeCall];
  const statuses: NativeResult[] = [await context.runEnqueuing(first)];
  if (rest.length > 0) statuses.push(...(await context.withThread((run) => run(rest))));
  const failed = statuses.findIndex((status) => status !== 0);
  if (failed < 0) return;
  const status = statuses[failed] as number;
  const ofWait = { functionName: 'cuStreamSynchronize', statusName: statusName(CUresult, status) };
  throw (
    context.findFault() ??
    (failed < calls.length ? failure(routine.name, status) : new NativeError({ ...ofWait, status }))
  );
}

async function runInTurn(resources: Resources, run: Run): Promise<void> {
  const { routine, signal } = run;
  const { count, mostAtOnce, name, enqueuesOnly } = routine;
  signal?.throwIfAborted();
  using setting = setUp(resources, run);
  // The first orders the stream after earlier work on the arrays, and the second logs the calls.
  enqueue(setting.work, () => {});
  try {
    for (const [start, length] of runsOf(count, mostAtOnce * CALLS_AT_ONCE)) {
      signal?.throwIfAborted();
      const raw = cusolver.raw(resources.context.backend)[name];
      const prepare = raw.prepare as (...args: Argument[]) => NativeCall;
      const calls = Array.from(runsOf(length, mostAtOnce), ([first, own]) =>
        prepare(...setting.argumentsOf(start + first, own)),
      );
      await callInBackground(resources, run, calls, setting.usesHost);
    }
  } finally {
    enqueue(setting.work, () => {});
  }
  if (enqueuesOnly && !setting.usesHost) resources.handles.loaded.add(enqueuesOnly);
}

/**
 * Resolves when the routine's work is enqueued. Routines of one context take turns at its handle.
 * The user must have no hold on the stream, or could start a capture in it meanwhile.
 */
export function runInBackground(resources: Resources, run: Run): Promise<void> {
  return resources.handles.turns.take(() => runInTurn(resources, run));
}

/** Enqueues a routine from this thread if that would not block, and says whether it has. */
export function tryToEnqueue(resources: Resources, run: Run): boolean {
  const { turns, loaded } = resources.handles;
  const { enqueuesOnly, count } = run.routine;
  if (!enqueuesOnly || !loaded.has(enqueuesOnly) || !turns.isIdle) return false;
  if (resources.context.isHoldingBack) return false;
  using setting = setUp(resources, run);
  enqueue(setting.work, () => setting.call(...setting.argumentsOf(0, count)));
  return true;
}
