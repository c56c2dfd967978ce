import { fuse } from '@warpline/fusion';
import { assertSameBytes } from '@warpline/testkit';
import { Dice } from '@warpline/testkit/fuzz';
import { expect } from 'vitest';
import type { Runner } from '../runners/runner.ts';
import type { RandomGraph } from './graphs.ts';

const FIRST_SEED = Number(process.env.WARPLINE_TEST_SEED ?? 1);
const GRAPHS_AT_ONCE = 20;

/** Every byte of every buffer must be as plain loops say, guard bands and inputs too. */
export async function checkRandomGraphs(
  runner: Runner,
  usualCount: number,
  make: (dice: Dice) => RandomGraph,
) {
  const count = Number(process.env.WARPLINE_TEST_CASES ?? usualCount);
  const findings: string[] = [];
  for (let done = 0; done < count; done += GRAPHS_AT_ONCE) {
    const length = Math.min(GRAPHS_AT_ONCE, count - done);
    const seeds = Array.from({ length }, (_, at) => FIRST_SEED + done + at);
    const graphs = seeds.map((seed) => make(new Dice(seed)));
    const runs = await runner(graphs.map(({ outputs, options }) => fuse(outputs, options)));
    for (const [at, { before, after }] of graphs.entries()) {
      await runs[at](before);
      for (const name of Object.keys(after)) {
        try {
          assertSameBytes(before[name], after[name]);
        } catch (error) {
          findings.push(`Seed ${seeds[at]}, buffer ${name}: ${error.message}`);
        }
      }
    }
  }
  expect(findings).toEqual([]);
}
