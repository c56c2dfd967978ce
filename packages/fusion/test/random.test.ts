import { describeWith, needs } from '@warpline/testkit/vitest';
import { describe, test } from 'vitest';
import { checkFarGather } from './far-gather.ts';
import { randomGraph } from './random/graphs.ts';
import { randomContraction, randomStencil } from './random/patterns.ts';
import { checkRandomGraphs } from './random/suite.ts';
import { buildEmulated } from './runners/emulated.ts';
import { buildOkl } from './runners/okl.ts';
import { hostRunner } from './runners/runner.ts';

describeWith('Random graphs equal plain loops', [needs.compiler], () => {
  const options = { timeout: 3_600_000 };
  const long = { ...options, tags: 'long' };
  describe.each([
    ['OKL', hostRunner(buildOkl), 60],
    ['CUDA, emulated', hostRunner(buildEmulated), 100],
  ])('in %s', (_, runner, count) => {
    test('of any nodes', long, () =>
      checkRandomGraphs(runner, count, (dice) => randomGraph(dice, 150_000)),
    );
    test('with a contraction', long, () =>
      checkRandomGraphs(runner, count / 10, randomContraction),
    );
    test('with a gather past 2 ** 31 elements', options, () => checkFarGather(runner));
    test('with a stencil', options, () => checkRandomGraphs(runner, count / 10, randomStencil));
  });
});
