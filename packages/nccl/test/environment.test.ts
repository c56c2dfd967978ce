import { rankFromEnvironment } from '@warpline/nccl';
import { expect, test } from 'vitest';

const torchrun = { RANK: '5', WORLD_SIZE: '8', LOCAL_RANK: '1' };
const openMpi = {
  OMPI_COMM_WORLD_RANK: '2',
  OMPI_COMM_WORLD_SIZE: '4',
  OMPI_COMM_WORLD_LOCAL_RANK: '0',
};
const mvapich = {
  MV2_COMM_WORLD_RANK: '6',
  MV2_COMM_WORLD_SIZE: '7',
  MV2_COMM_WORLD_LOCAL_RANK: '2',
};
const mpich = { PMI_RANK: '0', PMI_SIZE: '3', MPI_LOCALRANKID: '0' };
const slurm = { SLURM_PROCID: '9', SLURM_NTASKS: '16', SLURM_LOCALID: '1' };

test.each([
  ['torchrun', torchrun, ['torchrun', 5, 8, 1]],
  ['Open MPI', openMpi, ['Open MPI', 2, 4, 0]],
  ['MVAPICH', mvapich, ['MVAPICH', 6, 7, 2]],
  ['MPICH', mpich, ['PMI', 0, 3, 0]],
  ['Slurm', slurm, ['Slurm', 9, 16, 1]],
  ['a step smaller than its job', { ...slurm, SLURM_STEP_NUM_TASKS: '10' }, ['Slurm', 9, 10, 1]],
  ['torchrun under Slurm', { ...slurm, ...torchrun }, ['torchrun', 5, 8, 1]],
  ['mpirun under Slurm', { ...slurm, ...openMpi }, ['Open MPI', 2, 4, 0]],
  ['srun --mpi=pmi2', { ...slurm, PMI_RANK: '9', PMI_SIZE: '16' }, ['PMI', 9, 16, 1]],
  ['a stray RANK under mpirun', { RANK: 'captain', ...openMpi }, ['Open MPI', 2, 4, 0]],
  ['no local rank', { RANK: '0', WORLD_SIZE: '1' }, ['torchrun', 0, 1, undefined]],
])('reads %s', (_, env, [launcher, rank, size, localRank]) => {
  expect(rankFromEnvironment(env)).toEqual({ launcher, rank, size, localRank });
});

test.each([
  {},
  { RANK: '', WORLD_SIZE: '' },
  { SLURM_NTASKS: '4' },
  { SLURM_PROCID: '0', SLURM_LOCALID: '0' },
])('%j is no launch', (env) => {
  expect(rankFromEnvironment(env)).toBeUndefined();
});

test.each([
  [{ RANK: '1' }, 'WORLD_SIZE must be set, since RANK is'],
  [{ SLURM_PROCID: '1' }, 'SLURM_NTASKS must be set, since SLURM_PROCID is'],
  [{ ...torchrun, RANK: '8' }, 'RANK must be an integer from 0 to 7, but got 8'],
  [{ ...torchrun, RANK: '-1' }, 'RANK must be an integer from 0 to 7, but got "-1"'],
  [{ ...torchrun, RANK: '0x1' }, 'but got "0x1"'],
  [{ ...torchrun, WORLD_SIZE: '0' }, 'WORLD_SIZE must be an integer from 1'],
  [{ ...slurm, SLURM_LOCALID: '1.5' }, 'SLURM_LOCALID must be an integer'],
  [null, 'env must be an object'],
])('%j is refused', (env, message) => {
  expect(() => rankFromEnvironment(env)).toThrow(message);
});
