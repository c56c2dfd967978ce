import { compile } from '@warpline/cuda';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { smallIntegers } from '../dist/checks.js';
import { inBenchmarks } from '../dist/paths.js';
import { problems } from '../dist/problems.js';
import { kernels } from '../dist/typescript-kernels.js';

/** No side is a whole number of tiles, and each grid-stride loop goes round several times. */
const SIZES = { rows: 45, columns: 70, blocks: 3, bodies: 512 };
const LAUNCHES = 2;
const names = Object.keys(problems);

test.each(names)('%s is right in the simulator, and its check can fail', (name) => {
  const problem = problems[name](smallIntegers(SIZES.rows * SIZES.columns), SIZES, LAUNCHES);
  const { dtype, length } = problem.output;
  const output = dtype === 'f32' ? new Float32Array(length) : new Uint32Array(length);
  expect(() => problem.check(output)).toThrow('The result is wrong');
  const kernel = kernels[name](true);
  for (let done = 0; done < LAUNCHES; done++) {
    kernel.simulate(problem.shape, ...problem.inTypeScript(problem.input, output));
  }
  problem.check(output);
});

describeWith('The kernels of the benchmark', [needs.nvrtc], () => {
  test('each have a twin', async () => {
    const twins = await compile({ file: inBenchmarks('kernels/twins.cu') }, { arch: 'sm_90' });
    expect(twins.kernels.map(({ name }) => name).sort()).toEqual(names.toSorted());
  });

  test.each(names)('%s needs no f64 and no local memory', async (name) => {
    for (const checked of [false, true]) {
      const { source } = kernels[name](checked);
      const { bytes } = await compile(source, { arch: 'sm_90', output: 'ptx' });
      expect(Buffer.from(bytes).toString()).not.toMatch(/\b(add|sub|mul|fma|div)\S*\.f64|\.local/);
    }
  });
});
