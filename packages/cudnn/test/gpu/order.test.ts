import { defineGraph, describeTensor, ops, tensor } from '@warpline/cudnn';
import { expect, test } from 'vitest';
import { describeOnGpu } from './support.ts';

describeOnGpu('Order', (rig) => {
  test('single operations that are not awaited in turn see their inputs as at their calls', async () => {
    const { gpu, cudnn } = rig;
    using x = tensor(gpu.zeros('f32', 4096), [4096]);
    for (const write of [
      (n) => x.array.fill(n),
      (n) => x.array.write(new Float32Array(4096).fill(n)),
    ]) {
      const writes = [];
      const calls = [1, 2, 3].map((n) => {
        writes.push(write(n));
        return cudnn.reduce('sum', x);
      });
      const sums = await Promise.all(
        calls.map(async (call) => (await (await call).array.read())[0]),
      );
      await Promise.all(writes);
      expect(sums).toEqual([4096, 8192, 12288]);
    }
  });

  test('a single operation reads what an earlier one, not yet planned, writes', async () => {
    const { gpu, cudnn } = rig;
    using x = tensor(gpu.from(Float32Array.of(3)), [1]);
    using y = tensor(gpu.from(Float32Array.of(0)), [1]);
    (await cudnn.add(y, y)).dispose();
    const [, doubled] = await Promise.all([cudnn.multiply(x, x, { out: y }), cudnn.add(y, y)]);
    expect([...(await doubled.array.read())]).toEqual([18]);
  });

  test('two CUDA graphs that captured one plan are right on two streams', async () => {
    const { gpu, cudnn } = rig;
    const side = 2048;
    const graph = defineGraph({ x: describeTensor('f32', [side, side]) }, ({ x }) => ({
      y: ops.add(ops.reshape(ops.transpose(x), [side * side]), 1),
    }));
    using plan = await cudnn.plan(graph);
    expect(plan.workspaceBytes).toBeGreaterThan(0);
    const jobs = [1, 2].map((value) => {
      const [x, y] = [gpu.zeros('f32', side * side), gpu.zeros('f32', side * side)];
      x.fill(value);
      return {
        value,
        y,
        stream: gpu.createStream(),
        replay: gpu.capture(() => plan.run({ x, y })),
      };
    });
    await gpu.synchronize();
    for (let round = 0; round < 5; round++) {
      for (let repeat = 0; repeat < 20; repeat++)
        for (const { replay, stream } of jobs) replay.launch({ stream });
      for (const { value, y } of jobs)
        expect((await y.read()).findIndex((each) => each !== value + 1)).toBe(-1);
    }
  });
});
