import { expect, test } from 'vitest';
import { runRandomCases, settingsFrom } from '../random/gpu-runner.ts';
import { describeOnGpu } from './support.ts';

const A_DAY_MS = 86_400_000;

describeOnGpu('Random graphs', (rig) => {
  test('compute what their definitions say', { timeout: A_DAY_MS }, async () => {
    const { findings, outcomes, cases } = await runRandomCases(rig, settingsFrom(process.env));
    expect(findings).toEqual([]);
    expect(outcomes.refused / cases, 'the share that was refused').toBeLessThan(0.01);
  });
});
