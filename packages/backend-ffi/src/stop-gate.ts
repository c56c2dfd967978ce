// Once a Worker is told to stop, Node fails most N-API calls in it. koffi then aborts the process if
// it was loading, or making a type, a function, a view or a struct. A Worker cannot put off its own
// stop, so the thread that stops it first closes a gate that they share: it waits for the Worker and
// its descendants to finish any such step, and blocks them from starting another.
import { subscribe } from 'node:diagnostics_channel';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  getEnvironmentData,
  isMainThread,
  setEnvironmentData,
  threadId,
  type Worker,
} from 'node:worker_threads';

const KEY = 'warpline.ffi.exitGates';
const INSIDE = 0;
const CLOSED = 1;
/** The id of the Worker that was given the gate. */
const OWNER = 2;
/**
 * The wait is bounded because a step may never end: its thread was stopped some other way, or it is
 * a long call that takes a struct.
 */
const LONGEST_WAIT_MS = 5000;

/** The gates of this Worker and its ancestors, for each whose parent had loaded koffi. */
const ownGates = (getEnvironmentData(KEY) ?? []) as readonly Int32Array[];

/** Whether this thread cannot be stopped in the middle of a step. An ancestor's gate is not enough for that. */
export function isGuarded(): boolean {
  const gate = ownGates.at(-1);
  if (isMainThread || !gate) return isMainThread;
  Atomics.wait(gate, OWNER, 0, LONGEST_WAIT_MS);
  return Atomics.load(gate, OWNER) === threadId;
}

/** Closes gates, and gives a test for whether to go on waiting for them. */
function close(gates: readonly Int32Array[]): () => boolean {
  for (const gate of gates) Atomics.store(gate, CLOSED, 1);
  const deadline = performance.now() + LONGEST_WAIT_MS;
  return () => gates.some((gate) => Atomics.load(gate, INSIDE) > 0) && performance.now() < deadline;
}

/** A gate for the next Worker, which copies the environment data as it is constructed. */
function offerGate(): Int32Array {
  const gate = new Int32Array(new SharedArrayBuffer(12));
  setEnvironmentData(KEY, [...ownGates, gate]);
  return gate;
}

/** Node has no hook before a termination, so the Worker's own method is wrapped. */
function closeBeforeTerminating(worker: Worker, gate: Int32Array): void {
  const { terminate } = worker;
  async function value(...args: []): Promise<number> {
    for (const isBusy = close([gate]); isBusy(); ) await sleep(1);
    return terminate.apply(worker, args);
  }
  Object.defineProperty(worker, 'terminate', { value, configurable: true, writable: true });
}

/** Gives a gate to each Worker that this thread starts from now on. Call once in a thread. */
export function guardWorkers(): void {
  const running = new Set<Int32Array>();
  let offered = offerGate();
  // Published within the Worker's constructor.
  subscribe('worker_threads', (message) => {
    const { worker } = message as { worker: Worker };
    const gate = offered;
    Atomics.store(gate, OWNER, worker.threadId);
    Atomics.notify(gate, OWNER);
    offered = offerGate();
    running.add(gate);
    worker.once('exit', () => running.delete(gate));
    closeBeforeTerminating(worker, gate);
  });
  process.once('exit', () => {
    for (const isBusy = close([offered, ...running]); isBusy(); ) {
      Atomics.wait(offered, CLOSED, 1, 1);
    }
  });
}

let isInside = false;

function count(change: number): void {
  for (const gate of ownGates) Atomics.add(gate, INSIDE, change);
}

/** Runs a step that a stop must not interrupt. If one is coming, blocks until it does. */
export function uninterrupted<R>(step: () => R): R {
  if (isInside || ownGates.length === 0) return step();
  count(1);
  const closed = ownGates.find((gate) => Atomics.load(gate, CLOSED));
  if (closed) {
    count(-1);
    Atomics.wait(closed, CLOSED, 1);
  }
  isInside = true;
  try {
    return step();
  } finally {
    isInside = false;
    count(-1);
  }
}
