import { ArgumentError } from '@warpline/core';
import { checkInteger, checkObject, describe } from '@warpline/core/library';

/** The place that a launcher has given to this process. */
export interface LaunchedRank {
  /** Whose variables were read. */
  readonly launcher: 'torchrun' | 'Open MPI' | 'MVAPICH' | 'PMI' | 'Slurm';
  /** Its place among all ranks, from 0. */
  readonly rank: number;
  /** How many ranks there are. */
  readonly size: number;
  /** Its place among the ranks of this machine, where that is given: the usual choice of GPU. */
  readonly localRank: number | undefined;
}

type Environment = Readonly<Record<string, string | undefined>>;

/** A launcher's variables. Of several for one thing, the first that is set counts. */
interface Launcher {
  readonly name: LaunchedRank['launcher'];
  readonly rank: string;
  readonly size: readonly string[];
  readonly localRank: readonly string[];
}

/** Beyond any machine, and few enough that a wrong count cannot exhaust memory. */
export const MOST_RANKS = 2 ** 20;

/** The innermost first: Slurm often starts one of the others, and its variables are inherited. */
const LAUNCHERS: readonly Launcher[] = [
  { name: 'torchrun', rank: 'RANK', size: ['WORLD_SIZE'], localRank: ['LOCAL_RANK'] },
  {
    name: 'Open MPI',
    rank: 'OMPI_COMM_WORLD_RANK',
    size: ['OMPI_COMM_WORLD_SIZE'],
    localRank: ['OMPI_COMM_WORLD_LOCAL_RANK'],
  },
  {
    name: 'MVAPICH',
    rank: 'MV2_COMM_WORLD_RANK',
    size: ['MV2_COMM_WORLD_SIZE'],
    localRank: ['MV2_COMM_WORLD_LOCAL_RANK'],
  },
  {
    name: 'PMI',
    rank: 'PMI_RANK',
    size: ['PMI_SIZE'],
    localRank: ['MPI_LOCALRANKID', 'SLURM_LOCALID'],
  },
  {
    name: 'Slurm',
    rank: 'SLURM_PROCID',
    size: ['SLURM_STEP_NUM_TASKS', 'SLURM_NTASKS'],
    localRank: ['SLURM_LOCALID'],
  },
];

function readInteger(env: Environment, name: string, min: number, max: number): number {
  const text = env[name] ?? '';
  const isDigits = typeof text === 'string' && /^\d+$/.test(text);
  return checkInteger(isDigits ? Number(text) : text, name, min, max);
}

/**
 * The rank and the number of ranks that `torchrun`, `mpirun` or Slurm's `srun` has set, or undefined
 * where no launcher started this process. Throws where the variables make no sense.
 */
export function rankFromEnvironment(env: Environment = process.env): LaunchedRank | undefined {
  checkObject(env, 'env');
  const firstSet = (names: readonly string[]): string | undefined =>
    names.find((name) => env[name]);
  const candidates = LAUNCHERS.filter(({ rank }) => env[rank]);
  for (const launcher of candidates) {
    const sizeName = firstSet(launcher.size);
    if (!sizeName) continue;
    const size = readInteger(env, sizeName, 1, MOST_RANKS);
    const localName = firstSet(launcher.localRank);
    return {
      launcher: launcher.name,
      rank: readInteger(env, launcher.rank, 0, size - 1),
      size,
      localRank: localName === undefined ? undefined : readInteger(env, localName, 0, size - 1),
    };
  }
  const [partial] = candidates;
  // sbatch gives its script a rank of 0, and no size unless one was asked for.
  if (!partial || (partial.name === 'Slurm' && env[partial.rank] === '0')) return undefined;
  const sizeName = partial.size.at(-1) as string;
  throw new ArgumentError(sizeName, `set, since ${partial.rank} is`, describe(env[sizeName]));
}
