// When work runs, and what keeps memory.
import { ArgumentError } from '@warpline/core';
import { describe } from '@warpline/core/library';
import { currentEngine, type Engine, type Explanation } from '../engine/engine.ts';
import type { Node } from '../graph/node.ts';
import { NDArray } from '../ndarray.ts';
import { isPlainObject } from '../trees.ts';

/** An array, or a list or an object of such. */
export type ArrayTree = NDArray | readonly ArrayTree[] | { readonly [name: string]: ArrayTree };

function collect(engine: Engine, tree: unknown, nodes: Node[]): void {
  if (tree instanceof NDArray) {
    if (tree.engine !== engine) {
      throw new ArgumentError('Each array', 'of the same createArrays', 'one of another');
    }
    nodes.push(tree.node);
  } else if (Array.isArray(tree) || isPlainObject(tree)) {
    for (const each of Object.values(tree)) collect(engine, each, nodes);
  } else {
    throw new ArgumentError(
      'Each argument',
      'an array, or a list or object of arrays',
      describe(tree),
    );
  }
}

function nodesOf(engine: Engine, trees: readonly unknown[]): Node[] {
  const nodes: Node[] = [];
  for (const tree of trees) collect(engine, tree, nodes);
  return nodes.length > 1 ? [...new Set(nodes)] : nodes;
}

/**
 * Computes arrays together, and keeps their values in memory. On a GPU it resolves once the work is
 * enqueued; `synchronize` waits for its end.
 */
export async function evaluate(...arrays: readonly ArrayTree[]): Promise<void> {
  const engine = currentEngine();
  for (const storage of await engine.compute(nodesOf(engine, arrays), true)) storage.release();
}

/** The kernels that evaluating these arrays would run. It compiles and runs nothing. */
export async function explain(...arrays: readonly ArrayTree[]): Promise<Explanation> {
  const engine = currentEngine();
  return engine.explain(nodesOf(engine, arrays));
}

/** Resolves when the device has ended all the work that has been enqueued. */
export async function synchronize(): Promise<void> {
  return currentEngine().device.synchronize();
}
