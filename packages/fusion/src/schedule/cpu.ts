// How a loop nest is cut into tasks for a CPU's threads. Only shapes decide, and not their number.
import { alignUp, product, type Shape } from '@warpline/core/internal';
import { accessesIn } from '../grouping/expression.ts';
import { distanceAlong, fastestAxis } from './axis-order.ts';
import {
  elementAccesses,
  keptAxes,
  type LoopNest,
  reducedAxes,
  rowCount,
  rowLength,
} from './loop-nest.ts';
import { type Chunking, chunkCounts } from './vectors.ts';

/** So many running totals share a row. */
export const ROW_LANES = 64;
/** The most rows that a task walks along side by side. Their totals stay in the first-level cache. */
export const COLUMN_LANES = 512;
/** Where lanes are far apart in some array, the cache lines of so many last until their next use. */
const STRIDED_LANES = 64;
/** Along a shorter run, combining the lanes takes longer than filling them. */
const SHORTEST_ROW = 32;
/** About how many elements a task visits, unless one chunk of rows has more. */
const TASK_ELEMENTS = 2 ** 14;
/** Chunks of rows narrow until there are tasks for a large machine. */
const LEAST_TASKS = 128;

/** The innermost loop runs over the lanes of a chunk, whether along a kept axis or a reduced one. */
export interface CpuSchedule extends Chunking {
  /** The order of the loops over the rows, and of those along each, the outermost first. */
  readonly kept: Shape;
  readonly reduced: Shape;
  /** How many chunks of rows, or single rows, a task takes. */
  readonly perTask: number;
}

const endingIn = (axes: Shape, last: number): Shape =>
  axes.includes(last) ? [...axes.filter((axis) => axis !== last), last] : axes;

function pointwise(nest: LoopNest): Omit<CpuSchedule, 'perTask'> {
  const kept = keptAxes(nest);
  const axis = nest.keptRank - 1;
  const strided = accessesIn(nest.rowValues).filter((access) => distanceAlong(access, axis) > 1);
  const across = kept.find((each) => strided.some((access) => distanceAlong(access, each) === 1));
  const isTransposed = across !== undefined && (nest.shape[across] as number) >= SHORTEST_ROW;
  return isTransposed
    ? { axis, width: STRIDED_LANES, kept: endingIn(kept, across), reduced: [] }
    : { axis, width: TASK_ELEMENTS, kept, reduced: [] };
}

function reduction(nest: LoopNest): Omit<CpuSchedule, 'perTask'> {
  const { shape, keptRank, splits } = nest;
  const [kept, reduced] = [keptAxes(nest), reducedAxes(nest)];
  const axis = fastestAxis(shape, reduced, elementAccesses(nest));
  if (axis < keptRank) {
    const wanted = alignUp((rowCount(nest) * splits) / LEAST_TASKS, STRIDED_LANES);
    return { axis, width: Math.min(wanted, COLUMN_LANES), kept: endingIn(kept, axis), reduced };
  }
  return (shape[axis] as number) < Math.min(SHORTEST_ROW, shape[keptRank - 1] as number)
    ? { axis: keptRank - 1, width: STRIDED_LANES, kept, reduced }
    : { axis, width: ROW_LANES, kept, reduced: endingIn(reduced, axis) };
}

export function scheduleForCpu(nest: LoopNest): CpuSchedule {
  const loops = (nest.passes.length === 0 ? pointwise : reduction)(nest);
  const chunks = product(chunkCounts(nest.shape, loops.kept, loops));
  const elements = ((rowCount(nest) / chunks) * rowLength(nest)) / nest.splits;
  return { ...loops, perTask: Math.ceil(TASK_ELEMENTS / elements) };
}
