import { join } from 'node:path';
import type { TuningProgress } from '@warpline/cudnn';
import { assertSameBytes, runScript } from '@warpline/testkit';
import { expect, test } from 'vitest';
import { caseCalled } from '../cases/index.ts';
import { compiled, generated, layer, prepare, split } from './samples.ts';
import { describeOnGpu } from './support.ts';

const single = caseCalled('2-D convolution f32 NCHW');

/** Tunes and saves, restores, or tunes from the cache. It prints the algorithm and the output's digest. */
const script = (role: string, kind: string, file: string): string => `
  import { createHash } from 'node:crypto';
  import { readFileSync, writeFileSync } from 'node:fs';
  import { createContext } from '@warpline/cuda';
  import { createCudnn, defineGraph, describeTensor, ops } from '@warpline/cudnn';
  import { randomFloats } from '@warpline/testkit';
  const [role, kind, file] = ${JSON.stringify([role, kind, file])};
  const half = (shape, layout) => describeTensor('f16', shape, { layout });
  const graph = kind === 'attention'
    ? defineGraph({ q: half([2, 4, 96, 64]), k: half([2, 2, 96, 64]), v: half([2, 2, 96, 64]) },
        ({ q, k, v }) => ({ y: ops.attention(q, k, v, { causal: true }) }))
    : defineGraph({ x: half([4, 32, 28, 20], 'NHWC'), w: half([64, 32, 3, 3], 'NHWC'), b: half([64, 1, 1]) },
        ({ x, w, b }) => ({ y: ops.relu(ops.add(ops.convolution(x, w), b)) }));
  const gpu = await createContext();
  const cudnn = await createCudnn(gpu);
  const arrays = Object.fromEntries(Object.entries(graph.tensors).map(([name, { length }], at) =>
    [name, gpu.from(randomFloats(length, 1e6 * at), { dtype: 'f16' })]));
  let timed = 0;
  const plan = role === 'restore'
    ? await cudnn.plan(graph, { algorithm: cudnn.restoreAlgorithm(readFileSync(file)) })
    : await cudnn.tune(graph, arrays, { deterministic: true, onProgress: () => timed++ });
  if (role === 'save') writeFileSync(file, plan.algorithm.save());
  arrays.y.fill(-7);
  plan.run(arrays);
  const y = await arrays.y.read({ as: 'f32' });
  const digest = createHash('sha256').update(y).digest('hex');
  console.log(JSON.stringify({ source: plan.source, timed, algorithm: String(plan.algorithm), digest, distinct: new Set(y).size }));
`;

describeOnGpu('Tuning', (rig) => {
  for (const kind of ['convolution', 'attention']) {
    test.concurrent(`${kind} that one process tuned and saved gives the same bits in others`, async () => {
      const file = join(process.env.WARPLINE_CACHE_DIR as string, `${kind}.algorithm`);
      const start = async (role: string, env = {}) => {
        const cwd = new URL('../..', import.meta.url);
        const outcome = await runScript(script(role, kind, file), {
          cwd,
          env: { WARPLINE_BACKEND: rig.backend, ...env },
        });
        expect(outcome).toMatchObject({ status: 0, stderr: '' });
        return JSON.parse(outcome.stdout);
      };
      const tuned = await start('save');
      expect(tuned.source).toBe('tuning');
      expect(tuned.timed).toBeGreaterThan(0);
      expect(tuned.distinct).toBeGreaterThan(1000);
      const [restored, again] = await Promise.all([
        start('restore', { WARPLINE_CACHE_DIR: `${file}.none` }),
        start('again'),
      ]);
      expect(restored).toEqual({ ...tuned, source: 'given', timed: 0 });
      expect(again).toEqual({ ...tuned, source: 'cache', timed: 0 });
    });
  }

  for (const each of [layer, compiled, generated, split]) {
    test.concurrent(`every algorithm that is timed for ${each.title} is right, also when restored`, async () => {
      const { cudnn } = rig;
      const progress: TuningProgress[] = [];
      const records = await cudnn.benchmark(each.graph, prepare(rig, each).tensors, {
        onProgress: (step) => progress.push(step),
      });
      expect(records).toHaveLength((await cudnn.algorithms(each.graph)).length);
      expect(progress.map(({ completed, total }) => [completed, total])).toEqual(
        records.map((_, at) => [at + 1, records.length]),
      );
      const timed = records.filter(({ status }) => status === 'success');
      expect(timed).not.toHaveLength(0);
      for (const [at, { algorithm, milliseconds, workspaceBytes }] of timed.entries()) {
        expect(records[at].milliseconds).toBe(milliseconds);
        expect(milliseconds).toBeGreaterThan(0);
        expect(milliseconds).toBeGreaterThanOrEqual(timed[at - 1]?.milliseconds ?? 0);
        using plan = await cudnn.plan(each.graph, {
          algorithm: cudnn.restoreAlgorithm(algorithm.save()),
        });
        expect(plan.algorithm.equals(algorithm)).toBe(true);
        expect(plan.workspaceBytes).toBe(workspaceBytes);
        const { tensors, verify } = prepare(rig, each);
        plan.run(tensors);
        await verify();
      }
    });
  }

  test('keeps to a workspace limit', async () => {
    const { tensors, verify } = prepare(rig, single);
    const limit = { workspaceLimitBytes: 0, tf32: true };
    const records = await rig.cudnn.benchmark(single.graph, tensors, limit);
    const over = records.filter(({ workspaceBytes }) => workspaceBytes > 0);
    expect(new Set(over.map(({ status }) => status))).toEqual(new Set(['overWorkspaceLimit']));
    await expect(
      rig.cudnn.plan(single.graph, { ...limit, algorithm: over[0].algorithm }),
    ).rejects.toThrow(/within workspaceLimitBytes/);
    using plan = await rig.cudnn.tune(single.graph, tensors, { workspaceLimitBytes: 0 });
    expect(plan.workspaceBytes).toBe(0);
    plan.run(tensors);
    await verify();
  });

  test('ends at an abort or a throwing callback, and leaves nothing allocated or cached', async () => {
    const { tensors } = prepare(rig, single);
    const allocations = (): number => rig.gpu.pool.statistics().liveAllocations;
    const before = allocations();
    const controller = new AbortController();
    let calls = 0;
    const onProgress = (): void => {
      if (++calls === 2) controller.abort(new Error('enough'));
    };
    await expect(
      rig.cudnn.tune(single.graph, tensors, { signal: controller.signal, onProgress }),
    ).rejects.toThrow('enough');
    expect(calls).toBe(2);
    await expect(
      rig.cudnn.tune(single.graph, tensors, { onProgress: () => JSON.parse('{') }),
    ).rejects.toThrow(SyntaxError);
    expect(allocations()).toBeLessThanOrEqual(before);
    using plan = await rig.cudnn.tune(single.graph, tensors);
    expect(plan.source).toBe('tuning');
  });

  test('a deterministic plan gives the same bits at every run', async () => {
    for (const title of ['grouped convolution f32 NCHW, weight', 'sum f32 NHWC over [0,2,3]']) {
      const each = caseCalled(title);
      const { tensors, verify } = prepare(rig, each);
      using plan = await rig.cudnn.plan(each.graph, { deterministic: true });
      const outputs = [];
      for (let round = 0; round < 10; round++) {
        plan.run(tensors);
        outputs.push(await tensors.out.array.read());
      }
      for (const output of outputs) assertSameBytes(output, outputs[0]);
      await verify();
    }
  });
});
