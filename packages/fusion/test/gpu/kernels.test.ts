import { dtypes } from '@warpline/core';
import { type Context, createContext } from '@warpline/cuda';
import { fuse, input, reduce } from '@warpline/fusion';
import { assertSameBytes, randomFloats } from '@warpline/testkit';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { afterAll, beforeAll, test } from 'vitest';
import { checkFarGather } from '../far-gather.ts';
import { randomGraph } from '../random/graphs.ts';
import { longContraction, randomContraction, randomStencil } from '../random/patterns.ts';
import { checkRandomGraphs } from '../random/suite.ts';
import { enqueue, gpuRunner } from '../runners/gpu.ts';
import { checkErf, checkScalars } from '../scalars.ts';

describeBackends('Generated kernels', [needs.gpu, needs.nvrtc], (backend) => {
  let gpu: Context;
  beforeAll(async () => {
    gpu = await createContext({ backend });
  });
  afterAll(() => gpu?.[Symbol.asyncDispose]());

  test.each(dtypes)('compute scalar operations on %s', (dtype) =>
    checkScalars(gpuRunner(gpu), dtype),
  );

  test('compute erf within 2 ulp', () => checkErf(gpuRunner(gpu)));

  test('equal plain loops on random graphs', { timeout: 3_600_000 }, () =>
    checkRandomGraphs(gpuRunner(gpu), 100, (dice) => randomGraph(dice, 1_500_000)),
  );

  test.each([
    ['contractions', randomContraction],
    ['stencils', randomStencil],
  ])('equal plain loops on random %s', { timeout: 3_600_000 }, (_, make) =>
    checkRandomGraphs(gpuRunner(gpu), 20, make),
  );

  test('gather past 2 ** 31 elements', () => checkFarGather(gpuRunner(gpu)));

  test('add up a long contraction in steps', () =>
    checkRandomGraphs(gpuRunner(gpu), 3, longContraction));

  test.each([[[0]], [[1]], [[0, 1]]])('repeat a sum over %j bit for bit', async (axes) => {
    const shape = [1531, 4099];
    const node = reduce(
      'add',
      input({ buffer: 'x', dtype: 'f32', shape, strides: [4099, 1], alignment: 16 }),
      axes,
    );
    const program = fuse([
      { node, stored: { ...node, buffer: 'y', strides: [node.shape[1], 1], alignment: 16 } },
    ]);
    using x = gpu.from(randomFloats(1531 * 4099));
    const results = [];
    for (let round = 0; round < 10; round++) {
      using y = gpu.zeros('f32', 4099);
      await enqueue(gpu, program, { x, y });
      results.push(await y.read());
    }
    for (const result of results) assertSameBytes(result, results[0]);
  });
});
