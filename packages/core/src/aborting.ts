import { checkSignal } from './checks.ts';

const listenersOf = new WeakMap<AbortSignal, Set<() => void>>();

function notify(this: AbortSignal): void {
  for (const listener of listenersOf.get(this) ?? []) listener();
}

/**
 * Calls `listener` when `signal` aborts, unless the function returned was called first. The signal
 * gets one listener for all, since Node warns of a leak at the eleventh.
 */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  const listeners = listenersOf.get(signal) ?? new Set();
  listenersOf.set(signal, listeners);
  if (listeners.size === 0) signal.addEventListener('abort', notify);
  listeners.add(listener);
  return () => {
    listeners.delete(listener);
    if (listeners.size === 0) signal.removeEventListener('abort', notify);
  };
}

/** Starts some work and waits for it, or until `signal` aborts. The work then goes on. */
export function abortable<R>(signal: AbortSignal | undefined, start: () => Promise<R>): Promise<R> {
  checkSignal(signal);
  const work = start();
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, () => {
      stopListening();
      reject(signal.reason);
    });
    work.then(resolve, reject).finally(stopListening);
  });
}
