import type { Algorithm, Cudnn } from '@warpline/cudnn';
import { expect, test } from 'vitest';
import type { Case } from '../cases/case.ts';
import { assertMatches, dataFor, toleranceOf } from '../cases/data.ts';
import { cases } from '../cases/index.ts';
import { describeOnGpu, download, uploadAll } from './support.ts';

/** Tuning may choose any engine, so each is tried once. One that is suggested need not build. */
async function* plansOf(cudnn: Cudnn, { graph, options }: Case) {
  const first = await cudnn.plan(graph, options);
  yield first;
  const others = new Map<number, Algorithm>();
  for (const algorithm of (await cudnn.algorithms(graph, options)).reverse())
    others.set(algorithm.engine, algorithm);
  others.delete(first.algorithm.engine);
  for (const algorithm of others.values()) {
    const plan = await cudnn.plan(graph, { ...options, algorithm }).catch((error) => {
      expect(error.name).toBe('NativeError');
    });
    if (plan) yield plan;
  }
}

describeOnGpu('Against fp64', (rig) => {
  for (const each of cases) {
    test(each.title, async () => {
      const { graph } = each;
      const data = dataFor(each);
      const expected = each.reference(data);
      const faults: string[] = [];
      for await (using plan of plansOf(rig.cudnn, each)) {
        const tensors = uploadAll(rig.gpu, graph, data);
        try {
          plan.run(tensors);
          for (const name of graph.outputs) {
            assertMatches(
              await download(tensors[name]),
              expected[name],
              toleranceOf(each, graph.tensors[name]),
            );
          }
        } catch (error) {
          faults.push(`Engine ${plan.algorithm.engine} [${plan.algorithm.notes}]: ${error}`);
        }
      }
      if (faults.length > 0) throw new Error(faults.join('; '));
    });
  }
});
