// Seeded graphs around the patterns that have schedules of their own, which chance would seldom make.
import { product } from '@warpline/core/internal';
import * as fusion from '@warpline/fusion';
import type { Dice } from '@warpline/testkit/fuzz';
import { Generator, type RandomGraph } from './graphs.ts';
import { at, build, type Known, viewed } from './known.ts';

/** Batches, rows, columns and terms: with each shape of tile, tall ones, and split sums. */
const CONTRACTIONS = [
  [1, 512, 512, 16],
  [1, 500, 515, 19],
  [3, 260, 333, 8],
  [1, 17000, 16, 12],
  [1, 9001, 27, 9],
  [1, 13, 17000, 33],
  [1, 32, 8500, 8],
  [70, 60, 64, 20],
  [1, 1100, 3000, 8],
  [1, 100, 120, 2100],
  [2, 64, 44, 4100],
];

/** An array of `shape`, which may be a shifted and padded one. */
function operand(dice: Dice, generator: Generator, shape: number[]): Known {
  const kind = dice.below(8);
  if (kind > 1) return generator.input(shape);
  const maps = shape.map((size, axis) => ({
    steps: fusion.stepsOf(4, { [axis]: 1 }),
    offset: size > 1 ? dice.below(3) - 1 : 0,
  }));
  return viewed(generator.input(shape), shape, maps, 2);
}

/** Reduces `f(a[b, m, k] - shift[b, m], c[b, k, n])` along `k`, which lies at any place among the axes. */
export function randomContraction(dice: Dice, sizes = dice.pick(CONTRACTIONS)): RandomGraph {
  const [batches, rows, columns, terms] = sizes;
  const generator = new Generator(dice, 0);
  const axis = dice.pick([2, 3]);
  const shapeOf = (b: number, m: number, n: number, k: number): number[] =>
    [b, m, n].toSpliced(axis, 0, k);
  const a = operand(dice, generator, shapeOf(batches, rows, 1, terms));
  const c = operand(dice, generator, shapeOf(dice.oneIn(4) ? 1 : batches, 1, columns, terms));
  const shift = generator.input(dice.oneIn(3) ? shapeOf(batches, rows, 1, 1) : []);
  const isDistance = dice.oneIn(2);
  const name = dice.pick(['add', 'add', 'add', 'max'] as const);

  const shifted = fusion.apply('subtract', a.node, shift.node);
  const difference = fusion.apply('subtract', shifted, c.node);
  const term = fusion.apply(
    'multiply',
    isDistance ? difference : shifted,
    isDistance ? difference : c.node,
  );
  const node = fusion.reduce(name, term, [axis]);
  const left = build(
    [batches, rows, terms],
    ([b, m, k]) => at(a, shapeOf(b, m, 0, k)) - at(shift, shapeOf(b, m, 0, 0)),
  );
  const right = build([batches, columns, terms], ([b, n, k]) => at(c, shapeOf(b, 0, n, k)));
  const values = build([batches, rows, columns], ([b, m, n]) => {
    let total = name === 'add' ? 0 : -Infinity;
    for (let k = 0; k < terms; k++) {
      const p = left[(b * rows + m) * terms + k];
      const q = right[(b * columns + n) * terms + k];
      const value = isDistance ? (p - q) * (p - q) : p * q;
      total = name === 'add' ? total + value : Math.max(total, value);
    }
    return total;
  });
  generator.known.push({ node, values });
  if (dice.oneIn(2)) {
    const bias = generator.input(
      node.shape.map((size) => (dice.oneIn(2) || product(node.shape) > 1e6 ? 1 : size)),
    );
    const biased = build(node.shape, (index) => at({ node, values }, index) + at(bias, index));
    generator.known.push({ node: fusion.apply('add', node, bias.node), values: biased });
  }
  return generator.finish(0);
}

/** One whose sums are too long for a single running total, and are not split. */
export function longContraction(dice: Dice): RandomGraph {
  return { ...randomContraction(dice, [1, 460, 460, 1030]), options: { splitReductions: false } };
}

/** Sums shifted views of one array, which may reach past its edges. */
export function randomStencil(dice: Dice): RandomGraph {
  const generator = new Generator(dice, 100_000);
  const shape = [...dice.some(0, 1, () => 3), 16 + dice.below(40), dice.pick([3, 32, 70, 301])];
  const margin = dice.pick([0, 2]);
  const x = generator.input(shape.map((size) => size + margin));
  const points = dice.some(3, 12, () =>
    viewed(
      x,
      shape,
      shape.map((_, axis) => ({
        steps: fusion.stepsOf(shape.length, { [axis]: 1 }),
        offset: dice.below(3),
      })),
    ),
  );
  generator.known.push(
    points.reduce((sum, point) => ({
      node: fusion.apply('add', sum.node, point.node),
      values: sum.values.map((value, index) => value + point.values[index]),
    })),
  );
  generator.known.push(generator.pointwise(generator.known[0]));
  return generator.finish(1);
}
