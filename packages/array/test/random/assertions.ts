// What the tests on the CPU and on the GPU both assert.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Arrays } from '@warpline/array';
import { pythonPath } from '@warpline/testkit';
import { summarize, type Tally } from './runner.ts';

/** No findings, and not because little was compared. */
export function assertSound(tally: Tally): void {
  console.log(summarize(tally));
  if (tally.findings.length > 0) assert.fail(tally.findings.slice(0, 10).join('\n\n'));
  assert.ok(tally.diverged <= Math.ceil(tally.programs / 200), 'Many programs were given up');
}

const LENGTH = 2 ** 26;

/** Saves each kind of data, and gives NumPy's and the true totals of all of it, of 4 rows and of 4 columns. */
const NUMPY_TOTALS = `
import json, sys, numpy as np
kinds = {'uniform': np.random.default_rng(1).random(${LENGTH}, 'f4'), 'equal': np.full(${LENGTH}, 0.1, 'f4')}
cases = []
for kind, x in kinds.items():
    np.save(f'{sys.argv[1]}/{kind}.npy', x)
    for shape, axis in ([1, -1], 1), ([4, -1], 1), ([-1, 4], 0):
        lines = x.reshape(shape) if axis == 1 else x.reshape(shape).T
        for name in 'sum', 'mean':
            theirs, precise = ([float(getattr(line, name)(dtype=dtype)) for line in lines] for dtype in ('f4', 'f8'))
            cases.append(dict(kind=kind, name=name, shape=shape, axis=axis, theirs=theirs, precise=precise))
print(json.dumps(cases))`;

interface Totals {
  readonly kind: string;
  readonly name: 'sum' | 'mean';
  readonly shape: number[];
  readonly axis: number;
  readonly theirs: number[];
  readonly precise: number[];
}

function worstUlps(totals: ArrayLike<number>, precise: readonly number[]): number {
  const ulps = (each: number, at: number): number =>
    Math.abs((totals[at] as number) - each) / 2 ** (Math.floor(Math.log2(each)) - 23);
  return Math.max(...precise.map(ulps));
}

/**
 * Sums and means of 2²⁶ f32 values are as near to the true ones as NumPy's pairwise sums are. Luck
 * decides the last place of each, so one ulp more than NumPy's worst error is allowed. Along the first
 * axis NumPy adds one by one, which is far worse. Ours are held to the error of its rows there too.
 */
export async function assertAccurateTotals(np: Arrays): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'warpline-totals-'));
  try {
    const python = spawnSync(pythonPath, ['-c', NUMPY_TOTALS, folder]);
    assert.equal(python.status, 0, `${python.stderr}`);
    const all: Totals[] = JSON.parse(`${python.stdout}`);
    for (const kind of new Set(all.map((each) => each.kind))) {
      const cases = all.filter((each) => each.kind === kind);
      const rows = cases.filter(({ axis }) => axis === 1);
      const allowed =
        1 + Math.max(...rows.map(({ theirs, precise }) => worstUlps(theirs, precise)));
      using x = await np.load(`${join(folder, kind)}.npy`);
      const check = async ({ name, shape, axis, precise }: Totals): Promise<void> => {
        const total = (np[name] as Arrays['sum'])(x.reshape(shape), { axis });
        const error = worstUlps((await total.read()) as Float32Array, precise);
        assert.ok(
          error <= allowed,
          `The ${name} of ${kind} [${shape}] is off by ${error} ulp, not ${allowed}`,
        );
      };
      await Promise.all(cases.map(check));
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}
