// Which arrays belong to the user, and to which `np.scope`.
import { AsyncLocalStorage } from 'node:async_hooks';
import type { Engine } from './engine/engine.ts';
import { NDArray } from './ndarray.ts';

export interface Scope {
  readonly engine: Engine;
  readonly outer: Scope | undefined;
  /** Undefined once it has ended. */
  arrays: NDArray[] | undefined;
  /** The length of `arrays` at which the disposed ones are dropped from it. */
  sweepAt: number;
}

export const FIRST_SWEEP = 1024;

export const scopes = new AsyncLocalStorage<Scope>();

/** Has the innermost scope of its engine that is still open, if any, dispose an array. */
export function enrol<A extends NDArray>(array: A): A {
  array.engine.tracedArrays?.push(array);
  let scope = scopes.getStore();
  while (scope && !(scope.arrays && scope.engine === array.engine)) scope = scope.outer;
  if (scope?.arrays && scope.arrays.push(array) >= scope.sweepAt) {
    scope.arrays = scope.arrays.filter(({ disposed }) => !disposed);
    scope.sweepAt = 2 * scope.arrays.length + FIRST_SWEEP;
  }
  return array;
}

/** The array that a user gets for one that a function made. It is new, so that each is disposed alone. */
export function handOut<A extends NDArray>(array: A): A {
  return enrol(array.unsettled ? array : (new NDArray(array.engine, array.node, true) as A));
}
