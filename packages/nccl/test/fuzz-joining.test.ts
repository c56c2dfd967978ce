import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { WarplineError } from '@warpline/core';
import { rankFromEnvironment } from '@warpline/nccl';
import { assertSameBytes, randomBytes } from '@warpline/testkit';
import {
  fuzz,
  mutateBytes,
  mutateJson,
  mutateValue,
  resultOrRefusal,
} from '@warpline/testkit/fuzz';
import { Deadline } from '../src/join/deadline.ts';
import { offerId, takeId } from '../src/join/id-file.ts';

const LAUNCHES = [
  { RANK: '1', WORLD_SIZE: '4', LOCAL_RANK: '1' },
  { OMPI_COMM_WORLD_RANK: '0', OMPI_COMM_WORLD_SIZE: '2', SLURM_PROCID: '7', SLURM_NTASKS: '8' },
];

fuzz("any launcher's variables give a possible rank, or are refused", {
  cases: 1000,
  make: (dice) => mutateValue(dice, dice.pick(LAUNCHES)),
  check(env) {
    const found = resultOrRefusal(() => rankFromEnvironment(env));
    if (!found || found instanceof WarplineError) return;
    assert.ok(Number.isInteger(found.rank) && found.rank >= 0 && found.rank < found.size);
  },
});

const ID = randomBytes(128, 1);
const OLD_NOTE = { challenge: 'a', challenges: [null, 'a'], size: 2, id: '00'.repeat(128) };

function oldFile(dice) {
  const note = Buffer.from(JSON.stringify(mutateJson(dice, OLD_NOTE)) ?? '');
  return `warpline nccl id 1\n${dice.pick([note, mutateBytes(dice, note)])}`;
}

fuzz('whatever notes an earlier run has left, the new id is passed', {
  cases: 25,
  make: (dice) => [oldFile(dice), oldFile(dice)],
  async check(files) {
    const folder = mkdtempSync(join(tmpdir(), 'warpline id '));
    const path = join(folder, 'job.id');
    try {
      for (const [index, name] of [path, `${path}.1`].entries()) writeFileSync(name, files[index]);
      using deadline = new Deadline(20_000);
      const [id] = await Promise.all([
        takeId(path, 1, 2, deadline),
        offerId(path, 2, ID, deadline),
      ]);
      assertSameBytes(id, ID);
    } finally {
      rmSync(folder, { recursive: true });
    }
  },
});
