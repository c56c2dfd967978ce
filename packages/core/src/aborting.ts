import { checkSignal } from './checks.ts';

const listenersOf = new WeakMap<AbortSignal, Set<() => void>>();

function notify(this: AbortSignal): void {
  for (const listener of listenersOf.get(this) ?? []) listener();
}

/**
 * Calls `listener` when `signal` aborts, and returns a function that unsubscribes. All subscribers
 * share one event listener on the signal, because Node warns of a leak at the eleventh.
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

/** Starts some work and awaits it. An abort rejects the promise but does not stop the work. */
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
