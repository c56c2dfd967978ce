import { expect, test } from 'vitest';
import { checkLayer, compileKernels } from '../exact/check.ts';
import { settingsFrom } from '../random/gpu-runner.ts';
import { describeOnGpu } from './support.ts';

const A_DAY_MS = 86_400_000;

describeOnGpu('Every proved engine', (rig) => {
  test('equals the generated sums bit for bit', { timeout: A_DAY_MS }, async () => {
    const { cases, firstSeed, seconds } = settingsFrom(process.env);
    const deadline = performance.now() + 1000 * seconds;
    using kernels = await compileKernels(rig.gpu);
    const outcomes = [];
    while (outcomes.length < cases && performance.now() < deadline) {
      outcomes.push(await checkLayer(rig, kernels, firstSeed + outcomes.length));
    }
    const runs = outcomes.reduce((total, each) => total + each.runs, 0);
    const findings = outcomes.flatMap((each) => each.findings);
    const platform = `cuDNN ${rig.cudnn.platform.cudnnVersion}, ${rig.backend}`;
    const counts = `${outcomes.length} layers, ${runs} plans, ${findings.length} wrong`;
    console.log([`Engines: ${counts}; ${platform}`, ...findings].join('\n'));
    expect(findings).toEqual([]);
    expect(runs).toBeGreaterThan(0);
  });
});
