// Random calls against fp64. WARPLINE_TEST_CASES is their number for each backend. Case i has the
// seed WARPLINE_TEST_SEED + i and depends on nothing else, so one case can be run again by itself.
import assert from 'node:assert/strict';
import { test } from 'vitest';
import { generateCall } from '../random/generate.ts';
import { runCall } from '../random/run.ts';
import { Tally } from '../random/tally.ts';
import { describeCublas, hasFp8 } from './support.ts';

const CASES = Number(process.env.WARPLINE_TEST_CASES ?? 400);
const FIRST_SEED = Number(process.env.WARPLINE_TEST_SEED ?? 1);

describeCublas('random calls', (rig) => {
  test('are right, and few are refused', { timeout: 120_000 + 200 * CASES }, async () => {
    using other = rig.gpu.createStream();
    const tally = new Tally();
    const started = performance.now();
    let ending = '';
    for (let seed = FIRST_SEED; seed < FIRST_SEED + CASES && !ending; seed++) {
      const call = generateCall(seed, hasFp8(rig.gpu));
      const outcome = await runCall(rig.blas, other, call);
      tally.add(call, outcome);
      if (outcome.isFatal) ending = `; the device faulted, so seeds after ${seed} were not run`;
    }
    const seconds = ((performance.now() - started) / 1000).toFixed(1);
    const summary = `${tally.summary} (${rig.backend}, from seed ${FIRST_SEED}, ${seconds} s)${ending}`;
    console.log([summary, ...tally.refusals].join('\n'));
    const { findings } = tally;
    if (findings.length > 0) assert.fail(findings.join('\n\n'));
    assert.ok(tally.counts.refused < CASES / 100, '1% or more of the calls were refused');
  });
});
