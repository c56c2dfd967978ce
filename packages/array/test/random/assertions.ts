// What the tests on the CPU and on the GPU both assert.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import type { Arrays } from '@warpline/array';
import { pythonPath, randomFloats } from '@warpline/testkit';
import { summarize, type Tally } from './runner.ts';

/** No findings, and not because little was compared. */
export function assertSound(tally: Tally): void {
  console.log(summarize(tally));
  if (tally.findings.length > 0) assert.fail(tally.findings.slice(0, 10).join('\n\n'));
  assert.ok(tally.diverged <= Math.ceil(tally.programs / 200), 'Many programs were given up');
}

const NUMPY_TOTALS = `
import json, sys, numpy as np
x = np.frombuffer(sys.stdin.buffer.read(), np.float32)
cases = [(f, x.reshape(shape), axis) for f in (np.sum, np.mean) for shape, axis in json.loads(sys.argv[1])]
print(json.dumps([[np.ravel(f(x, axis, dtype)).tolist() for dtype in ('f4', 'f8')] for f, x, axis in cases]))`;

/** The whole array, a few long rows, and a few long columns. */
const LAYOUTS: [shape: number[], axis: number][] = [
  [[-1], 0],
  [[4, -1], 1],
  [[-1, 4], 0],
];

/**
 * Sums and means of 2²⁶ f32 values are as near to the true ones as NumPy's pairwise sums are. Luck
 * decides the last place of each, so one ulp more than NumPy's worst error is allowed. NumPy adds up
 * columns one by one, and far worse; ours are held to the error of its rows.
 */
export async function assertAccurateTotals(np: Arrays): Promise<void> {
  const length = 2 ** 26;
  const uniform = randomFloats(length).map((value) => (value + 1) / 2);
  for (const values of [uniform, new Float32Array(length).fill(0.1)]) {
    const python = spawnSync(pythonPath, ['-c', NUMPY_TOTALS, JSON.stringify(LAYOUTS)], {
      input: values,
    });
    assert.equal(python.status, 0, `${python.stderr}`);
    const references: [number[], number[]][] = JSON.parse(`${python.stdout}`);
    const errorsOf = (sums: ArrayLike<number>, precise: number[]): number[] =>
      precise.map(
        (each, at) =>
          Math.abs((sums[at] as number) - each) / 2 ** (Math.floor(Math.log2(each)) - 23),
      );
    const pairwise = references.filter((_, at) => at % LAYOUTS.length < 2);
    const allowed = 1 + Math.max(...pairwise.flatMap(([sums, precise]) => errorsOf(sums, precise)));
    using x = np.asarray(values);
    const cases = (['sum', 'mean'] as const).flatMap((name) =>
      LAYOUTS.map(([shape, axis]) => ({ name, shape, axis })),
    );
    const results = await Promise.all(
      cases.map(({ name, shape, axis }) => (np[name] as Arrays['sum'])(x.reshape(shape), { axis }).read()),
    );
    for (const [at, each] of cases.entries()) {
      const error = Math.max(
        ...errorsOf(results[at] as Float32Array, references[at]?.[1] as number[]),
      );
      assert.ok(
        error <= allowed,
        `${JSON.stringify(each)} is off by ${error} ulp, and NumPy by ${allowed - 1}`,
      );
    }
  }
}
