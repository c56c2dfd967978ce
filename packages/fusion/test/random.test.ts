import { describeWith, needs } from '@warpline/testkit/vitest';
import { test } from 'vitest';
import { checkRandomGraphs } from './random/suite.ts';
import { buildEmulated } from './runners/emulated.ts';
import { buildOkl } from './runners/okl.ts';
import { hostRunner } from './runners/runner.ts';

describeWith('Random graphs equal plain loops', [needs.compiler], () => {
  const options = { timeout: 3_600_000 };
  test('in OKL', options, () => checkRandomGraphs(hostRunner(buildOkl), 60, 150_000));
  test('in CUDA, emulated', options, () =>
    checkRandomGraphs(hostRunner(buildEmulated), 80, 150_000),
  );
});
