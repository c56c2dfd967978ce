import { type Communicator, group } from '@warpline/nccl';
import type { Device } from '@warpline/occa';
import { type Advance, type Field, RATIO, SIZE } from '../heat/scheme.ts';
import { slabOf } from './slab.ts';

export interface Problem {
  readonly device: Device;
  readonly advance: Advance;
  /** The temperatures of the whole grid at the start. */
  readonly initial: Float64Array;
  readonly steps: number;
}

/** Steps a grid forward from `initial`. Its edge stays as it is, unless `afterStep` writes to it. */
function march(problem: Problem, afterStep?: (field: Field) => void): Field {
  const { device, advance, initial, steps } = problem;
  let [now, next] = [device.from(initial), device.from(initial)];
  for (let step = 0; step < steps; step++) {
    advance.run(SIZE, initial.length / SIZE, RATIO, now, next);
    afterStep?.(next);
    [now, next] = [next, now];
  }
  next.dispose();
  return now;
}

/** Swaps the outermost computed rows with both neighbours. In one group, nobody waits in a circle. */
function exchangeHalos(comm: Communicator, slab: Field): void {
  const lastRow = slab.length / SIZE - 1;
  const sides = [
    { neighbour: comm.rank - 1, ownRow: 1, haloRow: 0 },
    { neighbour: comm.rank + 1, ownRow: lastRow - 1, haloRow: lastRow },
  ];
  group(() => {
    for (const { neighbour, ownRow, haloRow } of sides) {
      if (neighbour < 0 || neighbour === comm.size) continue;
      using own = slab.view(ownRow * SIZE, SIZE);
      using halo = slab.view(haloRow * SIZE, SIZE);
      comm.send(own, neighbour);
      comm.receive(halo, neighbour);
    }
  });
}

/** Collects every rank's rows on rank 0. */
async function gather(
  { device, initial }: Problem,
  comm: Communicator,
  slab: Field,
): Promise<Float64Array | undefined> {
  using computed = slab.view(SIZE, slab.length - 2 * SIZE);
  if (comm.rank > 0) {
    comm.send(computed, 0);
    return undefined;
  }
  using whole = device.from(initial);
  group(() => {
    comm.send(computed, 0);
    for (let rank = 0; rank < comm.size; rank++) {
      const { firstRow, rows } = slabOf(rank, comm.size, SIZE);
      using part = whole.view(firstRow * SIZE, rows * SIZE);
      comm.receive(part, rank);
    }
  });
  return await whole.read();
}

/** Solves this rank's slab. Rank 0 gets the temperatures of the whole grid. */
export async function solveTogether(
  problem: Problem,
  comm: Communicator,
): Promise<Float64Array | undefined> {
  const { firstRow, rows } = slabOf(comm.rank, comm.size, SIZE);
  const initial = problem.initial.subarray((firstRow - 1) * SIZE, (firstRow + rows + 1) * SIZE);
  using slab = march({ ...problem, initial }, (field) => exchangeHalos(comm, field));
  const whole = await gather(problem, comm, slab);
  await comm.barrier();
  return whole;
}

/** Solves the whole grid, with no communication. */
export async function solveAlone(problem: Problem): Promise<Float64Array> {
  using whole = march(problem);
  return await whole.read();
}
