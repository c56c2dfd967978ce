import { ArgumentError } from '@warpline/core';
import { describe } from '@warpline/core/library';
import type { Engine } from './engine/engine.ts';
import { enrol, FIRST_SWEEP, type Scope, scopes } from './scopes.ts';
import { arraysIn } from './trees.ts';

/** Runs `work`, and disposes the arrays that it made and does not return. */
export async function runScope<R>(engine: Engine, work: () => R): Promise<Awaited<R>> {
  if (typeof work !== 'function') {
    throw new ArgumentError('The argument of scope', 'a function', describe(work));
  }
  engine.checkOpen();
  engine.checkNotTracing('A scope', 'its temporaries hold no memory in any case');
  const scope: Scope = { engine, outer: scopes.getStore(), arrays: [], sweepAt: FIRST_SWEEP };
  let returned = new Set<unknown>();
  try {
    const result = await scopes.run(scope, work);
    const arrays = arraysIn(result).filter((each) => each.engine === engine && !each.disposed);
    const waiting = arrays.flatMap(({ unsettled }) => unsettled ?? []);
    if (waiting.length > 0) await Promise.all(waiting);
    // A lazy result would keep alive all that it is computed from.
    const roots = [...new Set(arrays.map(({ node }) => node))];
    await engine.evaluate(roots);
    returned = new Set(arrays);
    return result;
  } finally {
    const made = scope.arrays ?? [];
    scope.arrays = undefined;
    for (const array of made) {
      if (returned.has(array)) enrol(array);
      else array.dispose();
    }
  }
}
