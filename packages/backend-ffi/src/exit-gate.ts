// koffi aborts the process when a Worker is stopped in the middle of loading it, or of making a
// type, a function, a view or a struct. A thread that ends stops its Workers, so it first waits
// for them to leave such a step, and lets none begin another.
import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads';

const KEY = 'warpline.ffi.exitGates';
const INSIDE = 0;
const CLOSED = 1;
/** A Worker that was terminated inside never leaves. */
const LONGEST_WAIT_MS = 5000;

/** One gate for each thread above this one that had koffi when it started its Worker. */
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

/** Runs a step that must not be cut short. Where an ancestor is ending, it waits to be stopped. */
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
