// When work runs, and what keeps memory.
import { ArgumentError } from '@warpline/core';
import { describe } from '@warpline/core/library';
import { currentEngine, type Engine, type Explanation } from '../engine/engine.ts';
import type { Node } from '../graph/node.ts';
import { NDArray, nodeIn } from '../ndarray.ts';
import { isPlainObject } from '../trees.ts';

/** An array, or a list or an object of such. */
export type ArrayTree = NDArray | readonly ArrayTree[] | { readonly [name: string]: ArrayTree };

/** As `ArrayTree`, but an interface passes too, though it has no index signature. */
type TreeLike<T> = T extends ArrayTree
  ? T
  : T extends object
    ? { readonly [Name in keyof T]: TreeLike<T[Name]> } & { readonly then?: never }
    : never;

type Trees<List> = { readonly [At in keyof List]: ArrayTree | (List[At] & TreeLike<List[At]>) };

function collect(engine: Engine, tree: unknown, nodes: Node[]): void {
  if (tree instanceof NDArray) {
    nodes.push(nodeIn(engine, tree));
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
  if (trees.length === 1 && trees[0] instanceof NDArray) return [nodeIn(engine, trees[0])];
  const nodes: Node[] = [];
  for (const tree of trees) collect(engine, tree, nodes);
  return [...new Set(nodes)];
}

/**
 * Computes arrays together, and keeps their values in memory. On a GPU it resolves once the work is
 * enqueued; `synchronize` waits for its end.
 */
export async function evaluate<List extends readonly unknown[]>(
  ...arrays: Trees<List>
): Promise<void> {
  const engine = currentEngine();
  const waiting = engine.evaluate(nodesOf(engine, arrays));
  if (waiting) await waiting;
}

/** The kernels that evaluating these arrays would run. It compiles and runs nothing. */
export async function explain<List extends readonly unknown[]>(
  ...arrays: Trees<List>
): Promise<Explanation> {
  const engine = currentEngine();
  return engine.explain(nodesOf(engine, arrays));
}

/** Resolves when the device has ended all the work that has been enqueued. */
export async function synchronize(): Promise<void> {
  return currentEngine().device.synchronize();
}
