import { describeWith, importBackend } from '@warpline/testkit/vitest';
import { beforeAll, expect, test } from 'vitest';
import type { Site } from '../dist/planning/planner.js';
import { dataFor } from './cases/data.ts';
import { cases } from './cases/index.ts';
import { REFUSED } from './cases/refused.ts';
import { plannerFor, profileNeeds, profileSite } from './profile-site.ts';

/** Compiling them all takes minutes on a small machine, so by default only every eighth is. */
const BUILD_EVERY = process.env.WARPLINE_TEST_ALL_PLANS ? 1 : 8;

test('the cases that may be refused all exist', () => {
  expect(cases.map(({ title }) => title)).toEqual(expect.arrayContaining([...REFUSED]));
});

describeWith('For an H200, cuDNN has an engine for', profileNeeds, () => {
  let site: Site;
  beforeAll(async () => {
    site = profileSite(await importBackend('ffi'));
  });

  for (const [index, each] of cases.filter(({ mayBeRefused }) => !mayBeRefused).entries()) {
    test(each.title, async () => {
      const planner = plannerFor(site, each.graph, each.options);
      expect(await planner.candidates()).not.toHaveLength(0);
      if (index % BUILD_EVERY !== 0) return;
      (await planner.buildFirst()).executable[Symbol.dispose]();
      const expected = each.reference(dataFor(each));
      for (const name of each.graph.outputs) {
        expect(each.graph.tensors[name].shape).toEqual(expected[name].shape);
        expect(expected[name].values.every(Number.isFinite)).toBe(true);
      }
    });
  }
});
