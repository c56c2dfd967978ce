import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { runNode } from '@warpline/testkit';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { check } from '../src/tour/check.ts';

/** What the examples need, from each of these numbers on. */
const stages = [
  [1, [needs.compiler]],
  [5, []],
  [6, [needs.gpu, needs.nvrtc]],
  [7, [needs.nvrtc]],
  [8, [needs.gpu, needs.nvrtc]],
  [13, [needs.gpu, needs.cublas]],
  [14, [needs.gpu, needs.nvrtc, needs.cudnn]],
] as const;

const examples = readdirSync(join(import.meta.dirname, '../src/tour')).filter((name) =>
  /^\d/.test(name),
);

for (const name of examples) {
  const [, requirements] = stages.findLast(([first]) => first <= Number.parseInt(name, 10));
  describeWith(name, requirements, () => {
    test('finds its result right', async () => {
      const program = join(import.meta.dirname, '../dist/tour', name.replace(/ts$/, 'js'));
      const stdout = expect.stringMatching(/(is|are) right/);
      expect(await runNode([program])).toEqual({ status: 0, stdout, stderr: '' });
    });
  });
}

test.each([[[1, 2.1]], [[1, Number.NaN]], [[1]]])('the check refuses %j for [1, 2]', (actual) => {
  expect(() => check('It', Float32Array.from(actual), [1, 2])).toThrow();
});
