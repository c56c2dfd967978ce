// The OKL heat solver split over ranks, each with a slab of rows on a GPU of its own.
import { parseArgs } from 'node:util';
import { createContext, listDevices } from '@warpline/cuda';
import { createCommunicator, rankFromEnvironment } from '@warpline/nccl';
import { createDevice } from '@warpline/occa';
import { buildAdvance, checkField, largestDifference, SIZE, STEPS } from '../heat/scheme.ts';
import { exactSolution } from '../heat/solution.ts';
import { solveAlone, solveTogether } from './solve.ts';

const USAGE = `Usage: mpirun -n 2 node examples/dist/heat-ranks/main.js [--steps ${STEPS}] [--id-file heat.id]

Solves a heat equation over the ranks that mpirun, srun or torchrun starts, and checks that one rank
alone gets the same. All ranks must see the folder of the id file.`;

async function main(): Promise<void> {
  const { values } = parseArgs({
    options: {
      steps: { type: 'string', default: `${STEPS}` },
      'id-file': { type: 'string', default: 'heat.id' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  if (values.help) return console.log(USAGE);
  if (!/^[1-9]\d*$/.test(values.steps)) throw new Error(`--steps takes a count.\n${USAGE}`);
  const steps = Number(values.steps);

  const { rank = 0, size = 1, localRank = 0 } = rankFromEnvironment() ?? {};
  // A launcher may show each rank just its own GPU.
  const gpus = (await listDevices()).length;
  await using gpu = await createContext({ device: gpus > 1 ? localRank : 0 });
  using device = await createDevice({ mode: 'CUDA', context: gpu });
  using advance = await buildAdvance(device);
  const idFile = values['id-file'];
  await using comm = await createCommunicator(gpu, { rank, size, idFile, timeoutMs: 60_000 });

  const problem = { device, advance, initial: exactSolution(SIZE, 0), steps };
  const together = await solveTogether(problem, comm);
  if (!together) return;
  const difference = largestDifference(together, await solveAlone(problem));
  if (difference !== 0) throw new Error(`The ranks differ from one rank by up to ${difference}`);
  console.log(
    `Heat equation in OKL, ${SIZE} x ${SIZE} points of f64, over ${size} rank${size === 1 ? '' : 's'}\n` +
      `  After ${steps} steps every point equals the one-rank result,\n` +
      `  and is at most ${checkField(together, steps)}`,
  );
}

await main().catch((error: unknown) => {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
});
