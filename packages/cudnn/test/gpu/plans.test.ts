import { createContext } from '@warpline/cuda';
import { createCudnn, defineGraph, describeTensor, ops, tensor } from '@warpline/cudnn';
import { rawCudnn } from '@warpline/cudnn/raw';
import { assertClose, randomFloats } from '@warpline/testkit';
import { expect, test } from 'vitest';
import { caseCalled } from '../cases/index.ts';
import { compiled, generated, layer, prepare, split } from './samples.ts';
import { describeOnGpu } from './support.ts';

const vector = describeTensor('f32', [64]);
const twice = defineGraph({ x: vector }, ({ x }) => ({ y: ops.multiply(x, 2) }));

describeOnGpu('Handles and plans', (rig) => {
  const streamOf = (cudnn: typeof rig.cudnn): bigint => {
    const out = new BigUint64Array(1);
    expect(rawCudnn(rig.gpu.backend).cudnnGetStream(cudnn.handle, out)).toBe(0);
    return out[0];
  };

  test('a handle follows the context, then setStream, then withStream, which restores on a throw', async () => {
    const { gpu } = rig;
    using cudnn = await createCudnn(gpu);
    using first = gpu.createStream();
    using second = gpu.createStream();
    expect(streamOf(cudnn)).toBe(gpu.stream.handle);
    expect(gpu.withStream(first, () => streamOf(cudnn))).toBe(first.handle);
    cudnn.setStream(second);
    expect(gpu.withStream(first, () => streamOf(cudnn))).toBe(second.handle);
    expect(cudnn.withStream(first, () => streamOf(cudnn))).toBe(first.handle);
    expect(() => cudnn.withStream(first, () => JSON.parse('{'))).toThrow(SyntaxError);
    expect(() => cudnn.withStream(first, async () => {})).toThrow(/must not return a promise/);
    expect(() => cudnn.setStream({} as never)).toThrow(/stream must be a Stream/);
    expect(cudnn.stream).toBe(second);
    cudnn.setStream(undefined);
    expect(streamOf(cudnn)).toBe(gpu.stream.handle);
  });

  for (const each of [layer, compiled, generated, split]) {
    test(`${each.title} outlives its stream, handle and context, and survives useBackend`, async () => {
      const gpu = await createContext({ backend: rig.backend });
      const stream = gpu.createStream();
      const cudnn = await createCudnn(gpu, { stream });
      stream.dispose();
      const [before, after] = [prepare({ gpu }, each), prepare({ gpu }, each)];
      const plan = await cudnn.plan(each.graph);
      plan.run(before.tensors);
      await gpu.useBackend(rig.backend === 'ffi' ? 'napi' : 'ffi');
      (await cudnn.plan(each.graph)).dispose();
      for (const resource of [cudnn, gpu, cudnn]) resource.dispose();
      plan.run(after.tensors);
      plan.dispose();
      await before.verify();
      await after.verify();
      expect(() => plan.run(after.tensors)).toThrow(/disposed/);
      await expect(cudnn.plan(each.graph)).rejects.toMatchObject({ code: 'DISPOSED' });
    });

    test(`${each.title} is captured, and replays after its plan and inputs are disposed`, async () => {
      const { tensors, verify } = prepare(rig, each);
      const plan = await rig.cudnn.plan(each.graph);
      const { totalAllocations } = rig.gpu.pool.statistics();
      using graph = rig.gpu.capture(() => plan.run(tensors));
      expect(rig.gpu.pool.statistics().totalAllocations).toBe(totalAllocations);
      plan.dispose();
      for (const [name, each] of Object.entries(tensors)) if (name !== 'out') each.dispose();
      await expect(verify()).rejects.toThrow(/Element/);
      graph.launch();
      await verify();
    });
  }

  test("a graph holds a plan between users' kernels", async () => {
    const { gpu, cudnn } = rig;
    const module = await gpu.compile(
      'extern "C" __global__ void bump(float* x) { x[threadIdx.x] += 1; }',
    );
    const bump = module.kernel('bump');
    const data = randomFloats(64);
    using x = gpu.from(data);
    using plan = await cudnn.plan(twice);
    using graph = gpu.capture(() => {
      bump.launch({ grid: 1, block: 64 }, x);
      plan.run({ x, y: x });
      bump.launch({ grid: 1, block: 64 }, x);
    });
    graph.launch();
    graph.launch();
    assertClose(
      await x.read(),
      data.map((value) => 4 * value + 9),
      { relative: 1e-6 },
    );
  });

  test('runs on several streams take turns at the workspace, which is freed with the plan', async () => {
    const each = caseCalled('2-D convolution f32 NCHW, weight gradient');
    const jobs = Array.from({ length: 6 }, () => ({
      ...prepare(rig, each),
      stream: rig.gpu.createStream(),
    }));
    const records = await rig.cudnn.benchmark(each.graph, jobs[0].tensors, { deterministic: true });
    const hungry = records.find(
      ({ status, workspaceBytes }) => status === 'success' && workspaceBytes > 0,
    );
    const plan = await rig.cudnn.plan(each.graph, { algorithm: hungry?.algorithm });
    expect(plan.workspaceBytes).toBe(hungry?.workspaceBytes);
    for (let round = 0; round < 20; round++)
      for (const { tensors, stream } of jobs) plan.run(tensors, { stream });
    const { liveBytes } = rig.gpu.pool.statistics();
    plan.dispose();
    expect(liveBytes - rig.gpu.pool.statistics().liveBytes).toBe(plan.workspaceBytes);
    for (const { verify } of jobs) await verify();
  });

  test('a handle may be disposed while it plans', async () => {
    const cudnn = await createCudnn(rig.gpu);
    const planning = cudnn.plan(compiled.graph, { cache: false });
    cudnn.dispose();
    using plan = await planning;
    const { tensors, verify } = prepare(rig, compiled);
    plan.run(tensors);
    await verify();
  });

  test('wrong arrays are refused', async () => {
    const { gpu, cudnn } = rig;
    using plan = await cudnn.plan(twice);
    using x = gpu.zeros('f32', 128);
    using y = gpu.zeros('f32', 64);
    const run = (arrays: object) => () => plan.run(arrays as never);
    expect(run({ x })).toThrow('The array y must be a device array of f32, but got undefined');
    expect(run({ x, y, z: y })).toThrow(/one of x, y, but got 'z'/);
    expect(run({ x: x.as('i32'), y })).toThrow(/device array of f32, but got an array of 128 i32/);
    expect(run({ x: new Float32Array(64), y })).toThrow(/but got a host Float32Array/);
    expect(run({ x: x.view(0, 63), y })).toThrow(/at least 64 elements/);
    expect(run({ x: x.view(1), y })).toThrow(/multiple of 16 bytes/);
    expect(run({ x, y: x.view(4) })).toThrow(/The output y must be apart from x/);
    expect(run({ x: tensor(x, [8, 8]), y })).toThrow(/must be f32\[64\]/);
    expect(() => tensor(y, [5, 13])).toThrow(/at least 65 elements/);
    using convolve = await cudnn.plan(layer.graph);
    const { tensors } = prepare(rig, layer);
    expect(() => convolve.run({ ...tensors, x: tensors.out.array })).toThrow(/apart from x/);
    y.dispose();
    expect(run({ x, y })).toThrow('The array y has been disposed');
  });

  test('the residual may be the output', async () => {
    const { tensors, verify } = prepare(rig, layer);
    using plan = await rig.cudnn.plan(layer.graph);
    plan.run({ ...tensors, out: tensors.z });
    await verify(tensors.z);
  });
});
