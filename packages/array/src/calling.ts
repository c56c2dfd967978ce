// What stands between a user and each array function.
import { types } from 'node:util';
import { type Engine, withEngine } from './engine/engine.ts';
import { NDArray } from './ndarray.ts';
import { hold, PendingArray } from './pending.ts';
import { enrol, handOut } from './scopes.ts';
import { arraysIn, mapArrays } from './trees.ts';

export type ArrayFunction = (...args: never[]) => unknown;

/** A copy of some arguments whose arrays stay alive until they are disposed themselves. */
const share = (args: unknown[]): unknown[] =>
  mapArrays(args, (array) => (array instanceof PendingArray ? array.share() : hold(array)));

/** Makes the call when the shapes of its arguments are known, and gives what `finish` makes of its result. */
async function callWhenKnown<R>(
  engine: Engine,
  work: ArrayFunction,
  args: unknown[],
  finish: (result: unknown) => R,
): Promise<R> {
  const shared = share(args);
  const arrays = arraysIn(shared);
  try {
    await Promise.all(arrays.map(({ unsettled }) => unsettled));
    let result = withEngine(engine, work, shared as never[]);
    if (result instanceof PendingArray) arrays.push(result);
    if (result instanceof Promise || result instanceof PendingArray)
      result = await (result as Promise<unknown>);
    return finish(result);
  } finally {
    for (const array of arrays) array.dispose();
  }
}

/**
 * Calls an array function for a user, who then owns the arrays in its result. A function that
 * `givesOneArray`, or is asynchronous, waits for arguments whose shapes are not yet known.
 */
export function callFunction(
  engine: Engine,
  work: ArrayFunction,
  args: unknown[],
  givesOneArray: boolean,
): unknown {
  engine.checkOpen();
  if (engine.pendingArrays > 0 && arraysIn(args).some(({ unsettled }) => unsettled)) {
    engine.checkNotTracing('A shape that depends on values', 'await the array first');
    if (types.isAsyncFunction(work)) {
      return callWhenKnown(engine, work, args, (result) => mapArrays(result, handOut));
    }
    if (givesOneArray) {
      const result = callWhenKnown(engine, work, args, (array) => hold(array as NDArray));
      return enrol(new PendingArray(engine, result));
    }
  }
  const result = withEngine(engine, work, args as never[]);
  if (result instanceof NDArray) return handOut(result);
  if (result instanceof Promise) return result.then((value) => mapArrays(value, handOut));
  return mapArrays(result, handOut);
}
