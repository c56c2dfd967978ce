import { alignUp } from '@warpline/core/internal';
import { effectsOf } from '../analyse/effects.ts';
import type { Environment } from '../evaluate/environment.ts';
import type { Frame } from '../evaluate/values.ts';
import { AXES, allLoops } from '../lower/axes.ts';
import { addBarriers } from '../lower/barriers.ts';
import { type Extent, ExtentFinder } from '../lower/extents.ts';
import { keepOrderWithinGroups, singleOutWrites } from '../lower/groups.ts';
import { barrierInside, withoutPartialBarriers } from '../lower/inner-barriers.ts';
import { splitAtBarriers } from '../lower/splitting.ts';
import type { NameSupply } from '../parse/cursor.ts';
import { ifUnderstood } from '../parse/not-understood.ts';
import { fail, type Warn } from '../source.ts';
import type { Axis, Block, CountedLoop, Storage, Variable } from '../syntax.ts';
import { contains, expressionsOf, isInner, withBlocks } from '../tree.ts';
import { sizeOf } from '../types.ts';
import {
  type GroupDemand,
  type GroupLimits,
  narrowed,
  shapeGroup,
  type Triple,
} from './group-shape.ts';

/** How the iterations of a loop are dealt out to groups or threads. */
export type Mapping =
  /** One each, and there are exactly as many. */
  | 'exact'
  /** At most one each. */
  | 'guarded'
  /** At most one each, and the launch fails if there are too few threads. */
  | 'checked'
  /** As many each as it takes. */
  | 'strided';

export interface PlanOptions {
  readonly names: NameSupply;
  readonly warn: Warn;
  readonly limits: GroupLimits;
  readonly addBarriers: boolean;
  /** Whether `@barrier("warp")` waits for the warp alone. */
  readonly hasWarps: boolean;
}

/** How one outermost `@outer` loop becomes a launch on a GPU. */
export interface NestPlan {
  readonly loop: CountedLoop;
  readonly limits: GroupLimits;
  /** The shape of every launch, where the host's variables have no say in it. */
  readonly fixedShape: Triple | undefined;
  readonly threadPerIteration: boolean;
  readonly innerAxes: readonly Axis[];
  /** The axes past the first that have an `@outer` loop. A long one takes several launches. */
  readonly offsetAxes: readonly Axis[];
  /** Whether the device reports an `@inner` loop that turned out to be too long. */
  readonly reportsOverflow: boolean;
  /** What a group's `@shared` arrays take, and a thread's `@exclusive` variables, as far as is known. */
  readonly sharedBytes: number;
  readonly exclusiveBytes: number;
  mappingOf(loop: CountedLoop): Mapping;
  constantCountOf(loop: CountedLoop): number | undefined;
  /** How many groups each axis needs. */
  groups(frame: Frame): Triple;
  demand(frame: Frame): GroupDemand;
}

/** How many groups share an `@outer` loop whose extent only the device can know. */
const OPEN_GROUPS = { outermost: 512, nested: 4 };

/** The room that a variable takes among others, whatever their alignments. */
export function footprintOf({ type }: Variable): number {
  return alignUp(sizeOf(type) ?? 0, 16);
}

/** A loop that a condition may keep from running can have a header that makes no sense. */
function countIfSensible({ count }: Extent, frame: Frame): number {
  return ifUnderstood(() => count(frame)) ?? 0;
}

/** The loops that run whenever the nest does. */
function unconditionalLoops(loop: CountedLoop, found = new Set<CountedLoop>()): Set<CountedLoop> {
  found.add(loop);
  for (const statement of loop.body)
    if (statement.kind === 'counted') unconditionalLoops(statement, found);
  return found;
}

function synchronized(nest: CountedLoop, host: Environment, options: PlanOptions): CountedLoop {
  let loop = singleOutWrites(keepOrderWithinGroups(nest));
  if (options.addBarriers) {
    const finder = new ExtentFinder(loop, host);
    loop = addBarriers(loop, (outer) => finder.extentOf(outer) === undefined);
  }
  return withBlocks(loop, (block) => splitAtBarriers(block, options.names, new Map()));
}

export function planNest(nest: CountedLoop, host: Environment, options: PlanOptions): NestPlan {
  return planSynchronized(synchronized(nest, host, options), host, options);
}

function planSynchronized(loop: CountedLoop, host: Environment, options: PlanOptions): NestPlan {
  const finder = new ExtentFinder(loop, host);
  const outers = allLoops([loop], 'outer');
  const inners = allLoops(loop.body, 'inner');
  const certain = unconditionalLoops(loop);
  const onAxis = AXES.map((axis) => inners.filter((each) => each.axis === axis));
  const limits = narrowed(options.limits, loop.innerLimits);
  const declared = [...effectsOf(loop).declares];
  const bytesOf = (wanted: Storage): number =>
    declared.reduce((sum, each) => (each.storage === wanted ? sum + footprintOf(each) : sum), 0);
  const threadPerIteration =
    declared.some(({ storage }) => storage === 'exclusive') ||
    contains(loop.body, (each) => isInner(each) && barrierInside(each) !== undefined);

  const keyOf = (each: CountedLoop): string =>
    `${each.part} ${each.range.comparison} ${expressionsOf(each).map((tokens) => finder.keyOf(tokens))}`;
  const distinct = onAxis.map((loops) => [
    ...new Map(loops.toReversed().map((each) => [keyOf(each), each])).values(),
  ]);
  const countOf = (each: CountedLoop, frame: Frame): number | undefined => {
    const extent = finder.extentOf(each);
    return extent && (certain.has(each) ? extent.count(frame) : countIfSensible(extent, frame));
  };
  const open = AXES.filter((axis) => distinct[axis]?.some((each) => !finder.extentOf(each)));
  const demand = (frame: Frame): GroupDemand => {
    const longest = (loops: CountedLoop[]) =>
      loops.reduce((most, each) => Math.max(most, countOf(each, frame) ?? 0), 0);
    return { extents: distinct.map(longest) as Triple, open, threadPerIteration };
  };
  let isFixed = true;
  for (const each of inners) {
    const extent = finder.extentOf(each);
    if (extent && extent.constant === undefined) isFixed = false;
    const promised = loop.innerLimits && (loop.innerLimits[each.axis as Axis] ?? 1);
    if (promised && (extent?.constant ?? 0) > promised) {
      fail(
        each.at,
        `this loop has ${extent?.constant} iterations, but @max_inner_dims allows ${promised}`,
      );
    }
  }
  const fixedShape = isFixed ? shapeGroup(demand([]), limits) : undefined;

  function mappingOf(each: CountedLoop): Mapping {
    const extent = finder.extentOf(each);
    if (each.role === 'outer') return !extent ? 'strided' : extent.exact ? 'exact' : 'guarded';
    if (!extent) return threadPerIteration ? 'checked' : 'strided';
    const threads = fixedShape?.[each.axis as Axis];
    if (threads !== undefined && extent.constant === threads && extent.exact) return 'exact';
    return threadPerIteration || (extent.constant as number) <= (threads ?? -1)
      ? 'guarded'
      : 'strided';
  }

  const fillsGroup = (each: CountedLoop): boolean =>
    mappingOf(each) === 'exact' ||
    (distinct[each.axis as Axis]?.length === 1 && finder.extentOf(each)?.exact === true);
  const inGroup = (block: Block): Block =>
    block.map((each) =>
      isInner(each)
        ? withoutPartialBarriers(each, { ...options, fillsGroup })
        : withBlocks(each, inGroup),
    );
  const safe = withBlocks(loop, inGroup);
  if (safe !== loop) return planSynchronized(safe, host, options);

  return {
    loop,
    limits,
    fixedShape,
    threadPerIteration,
    innerAxes: AXES.filter((axis) => onAxis[axis]?.length),
    offsetAxes: AXES.filter((axis) => axis > 0 && outers.some((each) => each.axis === axis)),
    reportsOverflow: threadPerIteration && open.length > 0,
    sharedBytes: bytesOf('shared'),
    exclusiveBytes: bytesOf('exclusive'),
    mappingOf,
    constantCountOf(each) {
      const extent = finder.extentOf(each);
      return extent?.exact ? extent.constant : undefined;
    },
    groups(frame) {
      const groups: Triple = [1, 1, 1];
      for (const each of outers) {
        const count =
          countOf(each, frame) ?? (each === loop ? OPEN_GROUPS.outermost : OPEN_GROUPS.nested);
        groups[each.axis as Axis] = count;
        if (count === 0) break;
      }
      return groups;
    },
    demand,
  };
}
