// A contraction is a reduction whose operands each stay the same along one of two kept axes, as
// those of a matrix product do. A block fetches each element once for a whole tile of results.
import { alignUp, product, type Shape } from '@warpline/core/internal';
import type { Affine } from '../grouping/expression.ts';
import { TUNING } from './tuning.ts';

/** How many terms of each sum a block holds in shared memory at a time. */
export const TILE_DEPTH = 16;
/** A thread's results are this many neighbours along `axis`, and at least as many along `down`. */
export const THREAD_TILE = 4;
/** The choices for the threads along `axis`, the squarest tile first. */
const THREADS_ACROSS = [16, 8, 32, 4, 64];
/** A tile that is less square must be this much fuller to be chosen. */
const LEAST_GAIN = 1.2;

export interface Contraction {
  readonly down: number;
  /** The inner of the two kept axes. */
  readonly axis: number;
  /** The threads along `axis`, and along `down`. */
  readonly block: readonly [x: number, y: number];
  /** How many tiles there are, where each thread has the fewest results. */
  readonly tiles: number;
}

/** A block's tile, in which each thread has `unroll` results along `down`. */
type Tiling = Omit<Contraction, 'tiles'> & { readonly unroll: number };

/** How many results a tile spans along an axis, which is 1 for all but its own two. */
export function tileSize({ axis, down, block, unroll }: Tiling, along: number): number {
  if (along === axis) return block[0] * THREAD_TILE;
  return along === down ? block[1] * unroll : 1;
}

/** The sizes of `axes`, counted in tiles. */
export function tileCounts(shape: Shape, axes: Shape, tiling: Tiling): Shape {
  return axes.map((each) => Math.ceil((shape[each] as number) / tileSize(tiling, each)));
}

export function movesAlong(affines: readonly Affine[], axis: number): boolean {
  return affines.some(({ steps }) => steps[axis] !== 0);
}

/** The fullest tiles for a reduction, if it is a contraction. `leaves` has the affines of each operand. */
export function findContraction(
  shape: Shape,
  keptRank: number,
  leaves: readonly (readonly Affine[])[],
): Contraction | undefined {
  const { blockThreads, contraction } = TUNING;
  if (product(shape.slice(keptRank)) < contraction.shortestSum) return undefined;
  const terms = leaves.filter((leaf) =>
    shape.some((_, each) => each >= keptRank && movesAlong(leaf, each)),
  );
  const movers = shape
    .slice(0, keptRank)
    .map((_, each) => terms.filter((leaf) => movesAlong(leaf, each)));
  const rows = product(shape.slice(0, keptRank));
  let best: Contraction | undefined;
  let leastFill = contraction.leastFill;
  for (const [axis, across] of [...movers.entries()].reverse()) {
    for (const [down, along] of movers.slice(0, axis).entries()) {
      if (across.length === 0 || along.length === 0 || along.some((leaf) => across.includes(leaf)))
        continue;
      const [height, width] = [shape[down], shape[axis]] as [number, number];
      for (const x of THREADS_ACROSS) {
        const y = blockThreads / x;
        const covered = alignUp(height, y * THREAD_TILE) * alignUp(width, x * THREAD_TILE);
        const fill = (height * width) / covered;
        if (fill < leastFill) continue;
        const tiles = ((rows / height / width) * covered) / blockThreads / THREAD_TILE ** 2;
        best = { down, axis, block: [x, y], tiles };
        leastFill = fill * LEAST_GAIN;
      }
    }
  }
  return best;
}

/** The length of a line in shared memory. The spare elements keep vectors aligned, and spread the banks. */
export const linePitch = (length: number): number => length + THREAD_TILE;
