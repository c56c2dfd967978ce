// Matrix products and attention as plain sums, for what cuDNN does not get. They use no tensor cores.
import { rowMajorOrder, type Shape } from '@warpline/core/library';
import {
  apply,
  cast,
  copy,
  dropLastAxes,
  iota,
  type Node,
  placeAxes,
  reduce,
  registerType,
  stepsOf,
  view,
} from '@warpline/fusion';
import type { TensorDType } from '../tensor-descriptor.ts';
import { softmax } from './statistics.ts';

type Sizes = readonly [batch: number, heads: number, length: number, width: number];

/** The sum of `a * b` over the axes past `rank`, which are dropped. Products of i8 are summed exactly. */
export function contract(a: Node, b: Node, rank: number): Node {
  const sumType = a.dtype === 'i8' ? 'i32' : registerType(a.dtype);
  const terms = apply('multiply', cast(a, sumType), cast(b, sumType));
  const sums = reduce('add', terms, rowMajorOrder(terms.shape.length).slice(rank));
  return cast(dropLastAxes(sums, rank), sumType === 'i32' ? 'f32' : sumType);
}

export function matmulFormula(dtype: TensorDType): (a: Node, b: Node) => Node {
  return (a, b) => {
    const rank = Math.max(a.shape.length, b.shape.length);
    /** The result's axes come first, and the one that is summed last. */
    const placed = (x: Node, ...matrix: number[]): Node =>
      placeAxes(cast(x, dtype), rank + 1, [
        ...rowMajorOrder(rank).slice(-x.shape.length, -2),
        ...matrix,
      ]);
    return contract(placed(a, rank - 2, rank), placed(b, rank, rank - 1), rank);
  };
}

/** Keys or values for each of `heads`, with their last two axes at `places` of five. */
function forEachHead(x: Node, heads: number, places: Shape): Node {
  const [batch, ownHeads, ...matrix] = x.shape as Sizes;
  const shape = [batch, heads, ...[2, 3, 4].map((axis) => matrix[places.indexOf(axis)] ?? 1)];
  const maps = [0, 1, ...places].map((place) => ({
    steps: stepsOf(5, { [place]: 1 }),
    divisor: place === 1 ? heads / ownHeads : 1,
  }));
  return view(x, shape, maps);
}

export function attentionFormula(dtype: TensorDType, scale: number, isCausal: boolean) {
  return (queries: Node, keys: Node, values: Node): Node => {
    const [, heads, length] = queries.shape as Sizes;
    const keyLength = keys.shape[2] as number;
    const products = contract(
      placeAxes(cast(queries, dtype), 5, [0, 1, 2, 4]),
      forEachHead(cast(keys, dtype), heads, [3, 4]),
      4,
    );
    const scores = apply('multiply', products, scale);
    const isVisible = apply('greaterOrEqual', iota('i64', [length, keyLength], [1, -1]), 0);
    const visible = isCausal ? apply('select', isVisible, scores, -Infinity) : scores;
    // A query whose scores are all -Infinity attends to nothing, as in cuDNN and PyTorch.
    const isMasked = apply('equal', reduce('max', visible, [3]), -Infinity);
    const weights = apply('select', isMasked, 0, softmax(visible, 3, false));
    const rows = placeAxes(copy(weights), 5, [0, 1, 2, 4]);
    return cast(contract(rows, forEachHead(cast(values, dtype), heads, [4, 3]), 4), dtype);
  };
}
