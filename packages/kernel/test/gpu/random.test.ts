// Random kernels against plain JavaScript. WARPLINE_TEST_CASES is their number for each backend.
// Kernel i has the seed WARPLINE_TEST_SEED + i, and depends on nothing else.
import { createContext } from '@warpline/cuda';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { describeFindings, runRandomKernels, seedsFromEnvironment } from '../random/run.ts';

const seeds = seedsFromEnvironment(50);

describeBackends('Random kernels', [needs.gpu, needs.nvrtc], (backend) => {
  test('equal JavaScript, checked and unchecked', {
    timeout: 120_000 + 2000 * seeds.cases,
  }, async () => {
    await using gpu = await createContext({ backend });
    const report = await runRandomKernels(gpu, seeds);
    expect(describeFindings(report)).toEqual([]);
    expect(report.counts.runs['GPU, checked']).toBe(seeds.cases);
  });

  test('many stores at a narrowed 64-bit index each reach their own element', async () => {
    await using gpu = await createContext({ backend });
    expect(describeFindings(await runRandomKernels(gpu, { firstSeed: 50188, cases: 1 }))).toEqual(
      [],
    );
  });
});
