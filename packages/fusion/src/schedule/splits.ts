import { product, rowMajorOrder, type Shape } from '@warpline/core/internal';
import { type Access, affinesOfAccess, mapAccess } from '../grouping/expression.ts';
import { axisOrder, fastestAxis } from './axis-order.ts';
import { findContraction } from './contraction.ts';
import { mergeAxes } from './merge-axes.ts';
import { TUNING } from './tuning.ts';

/**
 * Into how many parts each row of a reduction is split: enough to fill a large GPU, and to keep
 * each thread's running total short. Only the shapes decide, so results are the same on any device.
 */
export function chooseSplits(shape: Shape, reduced: Shape, accesses: readonly Access[]): number {
  const order = axisOrder(shape, accesses);
  const merged = mergeAxes(shape, reduced, order, accesses.flatMap(affinesOfAccess));
  const { keptRank } = merged;
  const rows = product(merged.shape.slice(0, keptRank));
  const length = product(merged.shape.slice(keptRank));
  if (rows * length <= TUNING.elementsWithoutSplit) return 1;
  const converted = accesses.map((access) => mapAccess(access, merged.convert));
  const { tiles } = findContraction(merged.shape, keptRank, converted.map(affinesOfAccess)) ?? {};
  if (tiles && !accesses.some(({ lookup }) => lookup)) {
    const { leastBlocks, enoughBlocks, shortestSplit, longestSplit } = TUNING.contraction;
    const forSpeed = Math.floor(Math.min(enoughBlocks / tiles, length / shortestSplit));
    const splits = Math.min(
      Math.max(forSpeed, Math.ceil(length / longestSplit)),
      TUNING.mostSplits,
    );
    if (tiles * splits >= leastBlocks) return splits;
  }
  const fastest = fastestAxis(
    merged.shape,
    rowMajorOrder(merged.shape.length).slice(keptRank),
    converted,
  );
  const rule = fastest >= keptRank ? TUNING.rowSplits : TUNING.columnSplits;
  const fills = rows >= rule.enoughRows || length <= rule.shortLength;
  const forSpeed = Math.min(
    rule.partials / rows,
    length / TUNING.shortestSplit,
    (rows * length) / TUNING.elementsOfSplit,
  );
  const wanted = Math.max(fills ? 1 : forSpeed, length / rule.longestSplit);
  return Math.min(Math.ceil(wanted), TUNING.mostSplits);
}
