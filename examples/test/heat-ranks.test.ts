import { join } from 'node:path';
import { runNode } from '@warpline/testkit';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { runRanks } from '../../packages/nccl/test/gpu/ranks.ts';
import { needsNccl } from '../../packages/nccl/test/requirements.ts';
import { slabOf } from '../dist/heat-ranks/slab.js';

const main = join(import.meta.dirname, '../dist/heat-ranks/main.js');

test.each([1, 2, 3, 7, 383])('the slabs of %i ranks cover the inner rows once, evenly', (ranks) => {
  const slabs = Array.from({ length: ranks }, (_, rank) => slabOf(rank, ranks, 385));
  const covered = slabs.flatMap(({ firstRow, rows }) =>
    Array.from({ length: rows }, (_, row) => firstRow + row),
  );
  expect(covered).toEqual(Array.from({ length: 383 }, (_, row) => row + 1));
  for (const { rows } of slabs) expect(Math.abs(rows - 383 / ranks)).toBeLessThan(1);
});

test('more ranks than rows, and a wrong count of steps, are refused', async () => {
  expect(() => slabOf(0, 384, 385)).toThrow('too few for 384 ranks');
  expect(await runNode([main, '--steps', 'many'])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^--steps takes a count/),
  });
});

describeBackends('The heat solver over ranks', [needs.gpu, needs.nvrtc, needsNccl], (backend) => {
  // With three, one rank has two neighbours.
  test.concurrent.each([2, 3])('matches the one-rank result with %i', async (size) => {
    const [first, ...others] = await runRanks([main, '--steps', '101'], size, backend);
    expect(first).toEqual({
      status: 0,
      stdout: expect.stringMatching(`over ${size} ranks\n.*every point equals the one-rank result`),
      stderr: '',
    });
    expect(others).toEqual(Array(size - 1).fill({ status: 0, stdout: '', stderr: '' }));
  });
});
