// A kernel as loops, whatever the device.
import { product, rowMajorOrder, type Shape, sameShape } from '@warpline/core/internal';
import {
  type Access,
  type Affine,
  accessesIn,
  affinesOf,
  type Expression,
  Expressions,
  mapAccess,
  partsOf,
  type Reduction,
} from '../grouping/expression.ts';
import type { Space, StoreTask } from '../grouping/tasks.ts';
import { axisOrder } from './axis-order.ts';
import { mergeAxes } from './merge-axes.ts';

export interface Store {
  readonly value: Expression;
  readonly target: Access;
  readonly splitStride: number;
}

/** One walk along a row. */
export interface Pass {
  readonly reductions: readonly Reduction[];
  readonly stores: readonly Store[];
  /** What it computes at each element, each after its operands. */
  readonly elementValues: readonly Expression[];
  /** What can be computed once for the row when this pass has ended. */
  readonly rowValues: readonly Expression[];
}

/**
 * For each row, which is an index of the kept axes: its first values, then the passes along the
 * reduced axes, then its stores. A kernel with no reduction has rows of one element, and no pass.
 */
export interface LoopNest {
  /** The kept axes and then the reduced ones, each from the outermost to the innermost. */
  readonly shape: Shape;
  readonly keptRank: number;
  readonly splits: number;
  readonly rowValues: readonly Expression[];
  readonly passes: readonly Pass[];
  readonly rowStores: readonly Store[];
}

export const rowCount = ({ shape, keptRank }: LoopNest): number =>
  product(shape.slice(0, keptRank));
export const rowLength = ({ shape, keptRank }: LoopNest): number => product(shape.slice(keptRank));

export function storesOf({ passes, rowStores }: LoopNest): Store[] {
  return [...passes.flatMap(({ stores }) => stores), ...rowStores];
}

/** What the passes read and write at each element. */
export function elementAccesses({ passes }: LoopNest): Access[] {
  return passes.flatMap(({ elementValues, stores }) => [
    ...accessesIn(elementValues),
    ...stores.map(({ target }) => target),
  ]);
}

function inPasses(
  elementStores: readonly Store[],
  rowStores: readonly Store[],
  keptRank: number,
): Pick<LoopNest, 'rowValues' | 'passes'> {
  const parts = partsOf([...elementStores, ...rowStores].map(({ value }) => value));
  /** How many passes must have ended before a value is known. */
  const stages = new Map<Expression, number>();
  const stageOf = (part: Expression): number => stages.get(part) as number;
  const varying = new Set<Expression>();
  const movesAlongRow = ({ steps }: Affine): boolean => steps.slice(keptRank).some(Boolean);
  for (const part of parts) {
    const isReduction = part.kind === 'reduction';
    stages.set(part, Math.max(0, ...part.operands.map(stageOf)) + Number(isReduction));
    const varies = affinesOf(part).some(movesAlongRow) || part.operands.some((x) => varying.has(x));
    if (varies && !isReduction) varying.add(part);
  }
  const rowValuesAt = (stage: number): Expression[] =>
    parts.filter(
      (part) => stageOf(part) === stage && !varying.has(part) && part.kind !== 'reduction',
    );
  // Elements are stored in the last pass, since an output may overwrite an input.
  const count = Math.max(
    0,
    ...parts.map(stageOf),
    ...elementStores.map(({ value }) => stageOf(value) + 1),
  );
  const passes = Array.from({ length: count }, (_, index): Pass => {
    const reductions = parts.filter(
      (part): part is Reduction => part.kind === 'reduction' && stageOf(part) === index + 1,
    );
    const stores = index === count - 1 ? elementStores : [];
    const roots = [
      ...reductions.flatMap(({ operands }) => operands),
      ...stores.map((s) => s.value),
    ];
    const needed = new Set(roots);
    for (const part of parts.toReversed()) {
      if (needed.has(part) && varying.has(part)) for (const x of part.operands) needed.add(x);
    }
    const elementValues = parts.filter((part) => needed.has(part) && varying.has(part));
    return { reductions, stores, elementValues, rowValues: rowValuesAt(index + 1) };
  });
  return { rowValues: rowValuesAt(0), passes };
}

export function toLoopNest(
  { shape, reduced, splits }: Space,
  tasks: readonly StoreTask[],
): LoopNest {
  const values = tasks.map(({ value }) => value);
  const parts = partsOf(values);
  const targets = tasks.map(({ target }) => target);
  const sources = accessesIn(parts);
  // Scattered writes cost more than scattered reads, so among equals a target decides.
  const order = axisOrder(shape, [...targets, ...sources]);
  const affines = [...parts.flatMap(affinesOf), ...targets.map(({ address }) => address)];
  const merged = mergeAxes(shape, reduced, order, affines);
  const converted = new Expressions().reindex(values, merged.convert);
  const stores = tasks.map(({ target, splitStride, space }, at) => ({
    value: converted[at] as Expression,
    target: mapAccess(target, merged.convert),
    splitStride,
    isOfElement: reduced.length > 0 && space.reduced.length === 0 && sameShape(space.shape, shape),
  }));
  const rowStores = stores.filter(({ isOfElement }) => !isOfElement);
  const elementStores = stores.filter(({ isOfElement }) => isOfElement);
  const { keptRank } = merged;
  const body = inPasses(elementStores, rowStores, keptRank);
  return { shape: merged.shape, keptRank, splits, rowStores, ...body };
}

export const keptAxes = ({ keptRank }: LoopNest): Shape => rowMajorOrder(keptRank);

export function reducedAxes({ shape, keptRank }: LoopNest): Shape {
  return rowMajorOrder(shape.length).slice(keptRank);
}
