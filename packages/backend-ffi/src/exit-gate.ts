// koffi aborts the process if a Worker is stopped while loading koffi, or while making a type, a
// function, a view or a struct. An exiting thread stops its Workers, so it first closes a shared
// gate: it waits for them to finish any such step, and blocks them from starting another.
import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads';

const KEY = 'warpline.ffi.exitGates';
const INSIDE = 0;
const CLOSED = 1;
/** The wait is bounded because a Worker that was terminated inside a step never leaves it. */
const LONGEST_WAIT_MS = 5000;

/** The gates of the ancestor threads that had loaded koffi when they started their Worker. */
const ancestors = (getEnvironmentData(KEY) ?? []) as readonly Int32Array[];

function close(gate: Int32Array): void {
  Atomics.store(gate, CLOSED, 1);
  const deadline = performance.now() + LONGEST_WAIT_MS;
  while (Atomics.load(gate, INSIDE) > 0 && performance.now() < deadline) {
    Atomics.wait(gate, CLOSED, 1, 1);
  }
}

/** Call once in a thread, before it starts a Worker. */
export function openExitGate(): void {
  const gate = new Int32Array(new SharedArrayBuffer(8));
  setEnvironmentData(KEY, [...ancestors, gate]);
  process.once('exit', () => close(gate));
}

let isInside = false;

function count(change: number): void {
  for (const gate of ancestors) Atomics.add(gate, INSIDE, change);
}

/**
 * Runs a step that an ancestor's exit must not interrupt. If one is exiting, blocks until stopped.
 */
export function uninterrupted<R>(step: () => R): R {
  if (isInside || ancestors.length === 0) return step();
  count(1);
  const closed = ancestors.find((gate) => Atomics.load(gate, CLOSED));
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
