import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Outcome, runNode } from '@warpline/testkit';
import { ncclEnvironment } from '../requirements.ts';

/**
 * Runs a program once for each rank, in one new folder, with torchrun's variables. The ranks share a
 * GPU, which NCCL allows only if it takes them for different machines. They talk over loopback.
 */
export async function runRanks(args: string[], size: number, backend: string): Promise<Outcome[]> {
  const cwd = mkdtempSync(join(tmpdir(), 'warpline-ranks-'));
  const environmentOf = (rank: number) => ({
    ...ncclEnvironment,
    RANK: `${rank}`,
    WORLD_SIZE: `${size}`,
    LOCAL_RANK: '0',
    WARPLINE_BACKEND: backend,
    NCCL_HOSTID: `rank-${rank}`,
    // Without a file to go to, NCCL's log would be mixed into the output.
    NCCL_DEBUG: process.env.NCCL_DEBUG_FILE && process.env.NCCL_DEBUG,
  });
  try {
    return await Promise.all(
      Array.from({ length: size }, (_, rank) => runNode(args, { cwd, env: environmentOf(rank) })),
    );
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
