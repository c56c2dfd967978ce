// How a loop nest is spread over a GPU's threads.
import { bytesPerElement } from '@warpline/core';
import { alignUp, product, rowMajorOrder, type Shape } from '@warpline/core/internal';
import {
  type Access,
  affinesOf,
  isPlain,
  type Load,
  loadsIn,
  partsOf,
  rangeOver,
} from '../grouping/expression.ts';
import { distanceAlong, fastestAxis } from './axis-order.ts';
import {
  keptAxes,
  type LoopNest,
  type Pass,
  reducedAxes,
  rowCount,
  rowLength,
  storesOf,
} from './loop-nest.ts';
import { TUNING } from './tuning.ts';
import { type Chunking, chooseWidth } from './vectors.ts';

export const TILE_SIZE = 64;
const MOST_TILE_LANES = 4;
/** Along a shorter axis, most of a tile would be empty. */
const SHORTEST_TILED_AXIS = 16;
const STATIC_SHARED_BYTES = 48 * 1024;
const WARP = 32;
const MOST_BLOCKS = 2 ** 31 - 1;
/** So many threads with 16 bytes each fill a cache line. */
const LEAST_NEIGHBOURS = 8;
/** And so many a sector of it, which is enough where each loads all its chunks at once. */
const SECTOR_NEIGHBOURS = 2;
/** A kernel divides by multiplying, which is exact only below this in 32 bits. */
const NARROW_INDICES = 2 ** 31;

export type GpuSchedule = Chunking & {
  /** How many chunks a thread loads before it computes with any. */
  readonly unroll: number;
  /** These two reach the kernel at its launch, and leave its text unchanged. */
  readonly block: readonly [x: number, y: number];
  readonly grid: readonly [x: number, y: number];
} & (
    | { readonly kind: 'pointwise' }
    /** `transposed` run along the axis `across`, and are turned in shared memory. */
    | { readonly kind: 'tiles'; readonly across: number; readonly transposed: readonly Load[] }
    /** `block.x` threads share a row. One that `isResident` is read once, and stays in registers. */
    | { readonly kind: 'rows'; readonly isResident: boolean; readonly mostThreads: number }
    /** Neighbouring threads take neighbouring rows, and `block.y` threads share each. */
    | { readonly kind: 'columns' }
  );

const powerOfTwo = (least: number): number => 2 ** Math.ceil(Math.log2(Math.max(least, 1)));

/** The sizes of `axes`, with that of the chunks' axis counted in chunks. */
export function chunkCounts(shape: Shape, axes: Shape, { axis, width }: Chunking): Shape {
  return axes.map((each) => Math.ceil((shape[each] as number) / (each === axis ? width : 1)));
}

export function needsWideIndices(nest: LoopNest): boolean {
  const { shape, splits } = nest;
  const stores = storesOf(nest);
  const parts = partsOf(stores.map(({ value }) => value));
  const reach = (range: readonly number[]): number => Math.max(...range.map(Math.abs));
  const farthest = ({ address, bounds, lookup }: Access): number =>
    bounds.reduce(
      (total, { position, limit = 0, division: { divisor = 1, stride = 0 } = {} }) =>
        Math.max(
          total + (reach(rangeOver(position, shape)) / divisor) * Math.abs(stride),
          limit,
          divisor,
        ),
      reach(rangeOver(address, shape)) +
        (lookup ? lookup.limit * (Math.abs(lookup.stride) || 1) : 0),
    );
  return [
    rowCount(nest),
    rowLength(nest),
    ...parts.flatMap(affinesOf).map((affine) => reach(rangeOver(affine, shape))),
    ...loadsIn(parts).map(({ access }) => farthest(access)),
    ...stores.map(({ target, splitStride }) => farthest(target) + splits * splitStride),
  ].some((value) => value >= NARROW_INDICES);
}

function tiles(nest: LoopNest, accesses: readonly Access[]): GpuSchedule | undefined {
  const { shape } = nest;
  const axis = shape.length - 1;
  const isLong = (each: number): boolean => (shape[each] as number) >= SHORTEST_TILED_AXIS;
  const runsAlong = ({ access }: Load, each: number): boolean =>
    isPlain(access) && distanceAlong(access, each) === 1 && distanceAlong(access, axis) > 1;
  const loads = loadsIn(nest.rowValues);
  const across = keptAxes(nest).find(
    (each) => isLong(each) && loads.some((load) => runsAlong(load, each)),
  );
  if (across === undefined || !isLong(axis)) return undefined;
  let bytes = 0;
  const transposed = loads
    .filter((load) => runsAlong(load, across))
    .filter(({ dtype }) => {
      bytes += TILE_SIZE * (TILE_SIZE + 1) * bytesPerElement(dtype);
      return bytes <= STATIC_SHARED_BYTES;
    });
  const width = chooseWidth(shape, axis, accesses, MOST_TILE_LANES);
  const counts = shape.map((size, each) =>
    each === axis || each === across ? Math.ceil(size / TILE_SIZE) : size,
  );
  const threads = TUNING.blockThreads;
  const unroll = TILE_SIZE ** 2 / threads / width;
  const launch = { block: [threads, 1], grid: [product(counts), 1] } as const;
  return { kind: 'tiles', axis, width, unroll, across, transposed, ...launch };
}

function pointwise({ shape, rowValues }: LoopNest, accesses: readonly Access[]): GpuSchedule {
  const axis = shape.length - 1;
  const width = chooseWidth(shape, axis, accesses);
  const vectorUnroll = rowValues.length > TUNING.longExpression ? 1 : TUNING.pointwiseUnroll;
  const unroll = width === 1 ? TUNING.scalarUnroll : vectorUnroll;
  const chunks = product(chunkCounts(shape, rowMajorOrder(shape.length), { axis, width }));
  const threads = TUNING.blockThreads;
  const grid = [Math.ceil(chunks / threads / unroll), 1] as const;
  return { kind: 'pointwise', axis, width, unroll, block: [threads, 1], grid };
}

function rows(nest: LoopNest, chunking: Chunking): GpuSchedule {
  const { splits, passes } = nest;
  const count = rowCount(nest);
  const chunks = product(chunkCounts(nest.shape, reducedAxes(nest), chunking)) / splits;
  const { width } = chunking;
  // With fewer threads to a row, more blocks fit, and some load while others wait for their sums.
  const holdsMore =
    passes.length > 1 && width < 8 && loadsIn((passes[0] as Pass).elementValues).length === 1;
  const unroll = TUNING.rowUnroll * (width === 1 || holdsMore ? 2 : 1);
  // A block of 1,024 threads leaves each too few registers for chunks of 8 lanes.
  const mostThreads = width === 8 ? 512 : 1024;
  // Few threads for each row put many rows in a block, of which a grid has a limited number.
  const rowThreads = count > MOST_BLOCKS ? LEAST_NEIGHBOURS : mostThreads;
  const isResident = passes.length > 1 && chunks <= unroll * rowThreads;
  const forRow = Math.min(chunks / unroll, passes.length > 1 ? mostThreads : TUNING.rowThreads);
  const leastThreads = isResident ? SECTOR_NEIGHBOURS : LEAST_NEIGHBOURS;
  const forDevice = Math.max(TUNING.deviceThreads / 4 / count / splits, leastThreads);
  const wanted = Math.min(Math.max(forRow, Math.min(forDevice, chunks)), rowThreads);
  const x = wanted > WARP ? alignUp(wanted, WARP) : powerOfTwo(wanted);
  const y = Math.max(Math.floor(TUNING.blockThreads / x), 1);
  const launch = { block: [x, y], grid: [Math.ceil(count / y), splits] } as const;
  return { kind: 'rows', ...chunking, unroll, isResident, mostThreads, ...launch };
}

/** A small window is taken in equal batches where it has such, so that no load is wasted. */
function columnUnroll(nest: LoopNest, { width }: Chunking): number {
  const length = rowLength(nest);
  const isWindow = reducedAxes(nest).length > 1 && length <= TUNING.smallWindow;
  const batches = width === 1 ? TUNING.scalarWindowUnrolls : TUNING.windowUnrolls;
  return (isWindow && batches.find((each) => length % each === 0)) || TUNING.columnUnroll;
}

function columns(nest: LoopNest, chunking: Chunking): GpuSchedule {
  const { splits } = nest;
  const { blockThreads } = TUNING;
  const unroll = columnUnroll(nest, chunking);
  const chunks = product(chunkCounts(nest.shape, keptAxes(nest), chunking));
  const length = rowLength(nest) / splits;
  const forDevice = Math.min(TUNING.columnThreads / chunks / splits, length / unroll / 2);
  const y = Math.min(
    powerOfTwo(Math.max(forDevice, length / TUNING.longestTotal)),
    blockThreads / Math.min(powerOfTwo(chunks), LEAST_NEIGHBOURS),
  );
  const x = blockThreads / y;
  return {
    kind: 'columns',
    ...chunking,
    unroll,
    block: [x, y],
    grid: [Math.ceil(chunks / x), splits],
  };
}

export function scheduleForGpu(nest: LoopNest): GpuSchedule {
  const { shape, keptRank, passes, rowValues, rowStores } = nest;
  if (passes.length === 0) {
    const sources = loadsIn(rowValues).map(({ access }) => access);
    const accesses = [...rowStores.map(({ target }) => target), ...sources];
    return tiles(nest, accesses) ?? pointwise(nest, accesses);
  }
  const accesses = passes.flatMap(({ elementValues, stores }) => [
    ...loadsIn(elementValues).map(({ access }) => access),
    ...stores.map(({ target }) => target),
  ]);
  const axis = fastestAxis(shape, reducedAxes(nest), accesses);
  const chunking = { axis, width: chooseWidth(shape, axis, accesses) };
  return (axis >= keptRank ? rows : columns)(nest, chunking);
}
