// The bodies of kernels with no reduction.
import { product } from '@warpline/core/internal';
import { loadsIn } from '../../grouping/expression.ts';
import { cStorageType } from '../../scalars/types.ts';
import { type GpuSchedule, TILE_SIZE } from '../../schedule/gpu.ts';
import { keptAxes, type LoopNest } from '../../schedule/loop-nest.ts';
import { chunkCounts } from '../../schedule/vectors.ts';
import { type Indices, plainIndices, type ScalarText } from '../scalar-text.ts';
import { Batch, lanesLeft, locateChunk } from './batch.ts';

export function pointwiseBody(text: ScalarText, nest: LoopNest, schedule: GpuSchedule): string[] {
  const { unroll, block } = schedule;
  const chunk = locateChunk(text, nest.shape, keptAxes(nest), schedule, 'item');
  const locate = [
    `const Index item = ((Index)blockIdx.x * ${unroll} + u) * ${block[0]} + threadIdx.x;`,
    chunk.declarations,
    `const int n = item < ${chunk.count} ? ${chunk.lanes} : 0;`,
  ];
  const batch = new Batch(text, schedule, unroll, locate.join('\n'));
  return [
    // The compiler then knows that the first chunk exists.
    `if ((Index)blockIdx.x * ${unroll * block[0]} + threadIdx.x >= ${chunk.count}) return;`,
    ...batch.issue(loadsIn(nest.rowValues)),
    ...batch.compute({ values: nest.rowValues, stores: nest.rowStores }),
  ];
}

/**
 * A thread takes one element in each of several neighbouring lines, which share what they fetch. The
 * last strip of lines is moved back to end with the array, since a guard costs more than its load.
 */
export function stencilBody(text: ScalarText, nest: LoopNest, schedule: GpuSchedule): string[] {
  const { shape, rowValues } = nest;
  const { axis, unroll, block } = schedule;
  const down = axis - 1;
  const counts = chunkCounts(shape, keptAxes(nest), { axis: down, width: unroll });
  const [count, height] = [product(counts), shape[down] as number].map((each) =>
    text.arguments.index(each),
  );
  const lines = (exists: string): Batch =>
    new Batch(text, schedule, unroll, `const Index i${down} = top + u;\nconst int n = ${exists};`);
  const [reading, writing] = [lines('1'), lines(`i${down} >= strip * ${unroll}`)];
  const loads = loadsIn(rowValues);
  const issued = reading.issue(loads);
  for (const load of loads) writing.provide(load, reading.element(load));
  return [
    `const Index item = (Index)blockIdx.x * ${block[0]} + threadIdx.x;`,
    `if (item >= ${count}) return;`,
    text.unravel('item', keptAxes(nest), counts, (each) =>
      each === down ? 'strip' : plainIndices(each),
    ),
    `const Index top = (strip + 1) * ${unroll} < ${height} ? strip * ${unroll} : ${height} - ${unroll};`,
    ...issued,
    ...writing.compute({ values: rowValues, stores: nest.rowStores }),
  ];
}

/** A block reads a square of each transposed operand along one axis, and computes along the other. */
export function tiledBody(
  text: ScalarText,
  nest: LoopNest,
  schedule: Extract<GpuSchedule, { kind: 'tiles' }>,
): string[] {
  const { shape, rowValues } = nest;
  const { axis, across, width, unroll, block, transposed } = schedule;
  const isTiled = (each: number): boolean => each === axis || each === across;
  const order = [...keptAxes(nest).filter((each) => !isTiled(each)), across, axis];
  const counts = order.map((each) =>
    Math.ceil((shape[each] as number) / (isTiled(each) ? TILE_SIZE : 1)),
  );
  const name: Indices = (each) => (isTiled(each) ? `tile${each}` : plainIndices(each));
  const threadsInLine = TILE_SIZE / width;

  const along = (inner: number, outer: number): Batch => {
    const chunking = { axis: inner, width };
    const [innerSize, outerSize] = [inner, outer].map((each) =>
      text.arguments.index(shape[each] as number),
    );
    const locate = [
      `const unsigned at${inner} = threadIdx.x % ${threadsInLine} * ${width};`,
      `const unsigned at${outer} = threadIdx.x / ${threadsInLine} + u * ${block[0] / threadsInLine};`,
      ...[inner, outer].map(
        (each) => `const Index i${each} = tile${each} * ${TILE_SIZE} + at${each};`,
      ),
      `const int n = i${inner} < ${innerSize} && i${outer} < ${outerSize} ? ${lanesLeft(text, shape, chunking)} : 0;`,
    ];
    return new Batch(text, chunking, unroll, locate.join('\n'));
  };

  const [reading, writing] = [along(across, axis), along(axis, across)];
  const tiles = transposed.map((load) => [load, `${text.nameOf(load)}Tile`] as const);
  for (const [load, tile] of tiles) writing.provide(load, `${tile}[at${axis} + l][at${across}]`);
  return [
    // The spare column puts the elements of a column in different banks.
    ...tiles.map(
      ([{ dtype }, tile]) =>
        `__shared__ ${cStorageType(dtype)} ${tile}[${TILE_SIZE}][${TILE_SIZE + 1}];`,
    ),
    text.unravel('(Index)blockIdx.x', order, counts, name),
    ...reading.issue(transposed),
    ...writing.issue(loadsIn(rowValues)),
    ...reading.compute({
      values: [],
      forEachLane: () =>
        tiles.map(
          ([load, tile]) => `${tile}[at${axis}][at${across} + l] = ${reading.element(load)};`,
        ),
    }),
    '__syncthreads();',
    ...writing.compute({ values: rowValues, stores: nest.rowStores }),
  ];
}
