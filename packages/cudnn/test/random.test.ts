import { Dice } from '@warpline/testkit/fuzz';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { buildEmulated } from '../../fusion/test/runners/emulated.ts';
import { buildOkl } from '../../fusion/test/runners/okl.ts';
import type { BuildKernels } from '../../fusion/test/runners/runner.ts';
import { buildOnCpu } from './on-cpu.ts';
import type { Focus } from './random/generator.ts';
import { judge, memoryFor, randomCase } from './random/index.ts';

const FIRST_SEED = Number(process.env.WARPLINE_TEST_SEED ?? 1);
const CASES_AT_ONCE = 20;
/** The most multiplications of a case that an emulated GPU gets through in moments. */
const MOST_EMULATED_WORK = 1e6;

async function check(
  build: BuildKernels,
  usualCount: number,
  mostWork = Infinity,
  focus?: Focus,
): Promise<void> {
  const count = Number(process.env.WARPLINE_TEST_CASES ?? usualCount);
  const findings: string[] = [];
  for (let done = 0; done < count; done += CASES_AT_ONCE) {
    const cases = Array.from({ length: Math.min(CASES_AT_ONCE, count - done) }, (_, at) =>
      randomCase(FIRST_SEED + done + at, { focus }),
    ).filter(({ work }) => work <= mostWork);
    const jobs = cases.map((each) => {
      const dice = new Dice(each.seed);
      return {
        graph: each.graph(),
        choose: (forms) => dice.pick([undefined, forms[0], dice.pick(forms)]),
      };
    });
    for (const [at, run] of (await buildOnCpu(build, jobs)).entries()) {
      const memory = memoryFor(cases[at]);
      const views = Object.entries(memory).map(([name, { bytes, byteOffset }]) => [
        name,
        bytes.subarray(byteOffset),
      ]);
      run(Object.fromEntries(views));
      findings.push(
        ...judge(cases[at], memory).findings.map((finding) => `${finding}\n${cases[at]}`),
      );
    }
  }
  expect(findings.join('\n\n')).toBe('');
}

describeWith('Random graphs compute what their definitions say', [needs.compiler], () => {
  const options = { timeout: 3_600_000 };
  const long = { ...options, tags: 'long' };
  test('in OKL', long, () => check(buildOkl, 100));
  test('in CUDA, emulated', long, () => check(buildEmulated, 40, MOST_EMULATED_WORK));
  test('of transformers, in OKL', long, () =>
    check(buildOkl, 20, MOST_EMULATED_WORK, 'transformer'),
  );
  test('of transformers, in CUDA, emulated', options, () =>
    check(buildEmulated, 12, MOST_EMULATED_WORK, 'transformer'),
  );
});
