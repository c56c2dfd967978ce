import { Algorithm, defineGraph, describeTensor, type OperationGraph, ops } from '@warpline/cudnn';
import { describeWith, importBackend } from '@warpline/testkit/vitest';
import { beforeAll, expect, test } from 'vitest';
import type { Site } from '../dist/internal.js';
import { decodeAlgorithm, formsOf, isProved } from '../dist/internal.js';
import { caseCalled } from './cases/index.ts';
import { plannerFor, profileNeeds, profileSite } from './profile-site.ts';

const twoEngines = caseCalled('two convolutions with a softmax between').graph;

describeWith('A graph is split for an H200', profileNeeds, () => {
  let site: Site;
  beforeAll(async () => {
    site = profileSite(await importBackend('ffi'));
  });

  async function build(graph: OperationGraph, options = {}, algorithm?: Algorithm) {
    const planner = plannerFor(site, graph, options);
    const built = await (algorithm ? planner.build(algorithm) : planner.buildFirst());
    built?.executable[Symbol.dispose]();
    return built;
  }

  test.each([
    ['convolution, residual, bias and relu f16 NHWC', 'cudnn: convolution add add relu'],
    ['attention f16 37', 'cudnn: attention'],
    ['x * w + m', 'generated: multiply add'],
    ['softmax f32 NCHW along 3', 'generated: softmax'],
    ['layer norm of a sum', 'generated: add layerNorm'],
    ['relu of a pooling', 'generated: pool relu'],
    ['relu {"max":0.5} of a matmul', 'cudnn: matmul; generated: relu'],
    ['silu of a convolution of NHWC input with HWIO', 'generated: copy; cudnn: convolution silu'],
    ['attention stored as f32', 'cudnn: attention; generated: copy'],
  ])('%s as %s', async (title, expected) => {
    const { executable } = await build(caseCalled(title).graph);
    const shown = executable.parts.map(
      ({ runsOn, operations }) => `${runsOn}: ${operations.join(' ')}`,
    );
    expect(shown.join('; ')).toBe(expected);
  });

  test('into an algorithm that is saved as version 2, and restored whole', async () => {
    const { algorithm, executable } = await build(twoEngines);
    const saved = Buffer.from(algorithm.save());
    const [version, headerBytes, planBytes] = [8, 12, 16].map((at) => saved.readUInt32LE(at));
    const { form, others } = JSON.parse(saved.toString('utf8', 20, 20 + headerBytes));
    expect([version, typeof form, others.length]).toEqual([2, 'string', 1]);
    const plans = saved.subarray(20 + headerBytes, -32);
    const cut = planBytes - others[0].planBytes;
    for (const plan of [plans.subarray(0, cut), plans.subarray(cut)]) JSON.parse(`${plan}`);
    const restored = await build(twoEngines, {}, new Algorithm(...decodeAlgorithm(saved)));
    expect(Buffer.from(restored.algorithm.save())).toEqual(saved);
    expect(restored.executable.parts).toEqual(executable.parts);
  });

  test('with candidates that vary one engine at a time, whose winners are combined', async () => {
    const planner = plannerFor(site, twoEngines);
    const all = await planner.candidates();
    const [usual, ...others] = all.map((algorithm) => `${algorithm}`.split(' + '));
    const varied = others.map((engines) => engines.findIndex((each, at) => each !== usual[at]));
    expect(others.every((engines, at) => engines[1 - varied[at]] === usual[1 - varied[at]])).toBe(
      true,
    );
    const [first, second] = [0, 1].map((part) => varied.indexOf(part));
    const combined = planner.combine(all, [all[first + 1], all[second + 1], all[0]]);
    expect(`${combined}`).toBe(`${others[first][0]} + ${others[second][1]}`);
    const withLoser = planner.combine(all, [all[first + 1], all[0], all[second + 1]]);
    expect(withLoser.equals(all[first + 1])).toBe(true);
  });

  test('and no named algorithm gives cuDNN the whole of it, or an inexact engine', async () => {
    const { platform } = site;
    for (const title of ['x * w + m', 'silu of a convolution of NHWC input with HWIO']) {
      const { graph } = caseCalled(title);
      const whole = { platform, graphKey: graph.key, form: 0, engine: 0, knobs: {}, notes: [] };
      expect(await build(graph, {}, new Algorithm(whole))).toBeUndefined();
    }
    const { graph } = caseCalled('2-D convolution f32 NCHW');
    const { algorithm } = await build(graph);
    for (const note of ['fft', 'winograd', 'reducedPrecisionReduction']) {
      expect(
        await build(graph, {}, new Algorithm({ ...algorithm.data, notes: [note] })),
      ).toBeUndefined();
    }
  });

  test('with only those engines that are proved for its groups', async () => {
    const enginesFor = async (width: number) => {
      const nhwc = (...shape: number[]) => describeTensor('f16', shape, { layout: 'NHWC' });
      const inputs = { x: nhwc(8, 8 * width, 28, 28), w: nhwc(8 * width, width, 3, 3) };
      const graph = defineGraph(inputs, (v) => ({ y: ops.convolution(v.x, v.w, { groups: 8 }) }));
      const all = await plannerFor(site, graph).candidates();
      return all.map(({ engine }) => engine);
    };
    expect(await enginesFor(8)).not.toContain(62);
    expect(await enginesFor(16)).toContain(62);
  });

  test.each([
    ['f16', [1, 75_564, 1], 'f32'],
    ['bf16', [16, 4096, 4096], 'f32'],
    ['f16', [1, 2048, 1000], 'f16'],
    ['bf16', [2048, 8192, 2048], 'bf16'],
  ] as const)('with no partial sums in 16 bits: %s %j gives %s', (dtype, [m, k, n], expected) => {
    const inputs = { a: describeTensor(dtype, [m, k]), b: describeTensor(dtype, [k, n]) };
    const graph = defineGraph(inputs, (v) => ({ y: ops.matmul(v.a, v.b) }));
    const [[form]] = formsOf(graph.dataflow);
    expect([form.graph.tensors.a.dtype, form.graph.tensors.y.dtype]).toEqual([dtype, expected]);
  });

  test.each([
    [[1, 75_564, 1], 75_648],
    [[1, 2040, 1], 2040],
    [[2048, 8200, 2048], 8200],
  ] as const)('with whole tiles of a sum that may be split: %j', ([m, k, n], expected) => {
    const inputs = { a: describeTensor('f16', [m, k]), b: describeTensor('f16', [k, n]) };
    const graph = defineGraph(inputs, (v) => ({ y: ops.matmul(v.a, v.b) }));
    expect(formsOf(graph.dataflow)[0][0].graph.tensors.a.shape.at(-1)).toBe(expected);
  });

  test.each([
    [1024, 20_008, true],
    [4093, 20_008, false],
    [4093, 20_480, false],
  ])('with no slice for cuBLASLt that it may split: %i products of %i terms', (batch, k, is) => {
    const inputs = {
      a: describeTensor('f16', [batch, 64, k]),
      b: describeTensor('f16', [batch, k, 64]),
    };
    const graph = defineGraph(inputs, (v) => ({ y: ops.matmul(v.a, v.b) }));
    const [[form]] = formsOf(graph.dataflow);
    expect(form.slices).toBe(is ? 1 : batch);
    expect(isProved(form, { engine: 0, knobs: {}, notes: [] })).toBe(is);
  });

  test.each(['f16', 'bf16', 'f32', 'i8'] as const)('with long sums of %s for cuBLASLt', (dtype) => {
    const inputs = { a: describeTensor(dtype, [8, 11_528]), b: describeTensor(dtype, [11_528, 8]) };
    const graph = defineGraph(inputs, (v) => ({ y: ops.matmul(v.a, v.b) }));
    const [[form]] = formsOf(graph.dataflow);
    expect(isProved(form, { engine: 0, knobs: {}, notes: [] })).toBe(true);
  });

  test('with no engine that cuDNN 9.10 or 9.11 would generate', () => {
    const inputs = { a: describeTensor('f16', [64, 64]), b: describeTensor('f16', [64, 64]) };
    const [[form]] = formsOf(defineGraph(inputs, (v) => ({ y: ops.matmul(v.a, v.b) })).dataflow);
    const generated = { engine: 1, knobs: {}, notes: ['runtimeCompilation', 'tensorCore'] };
    const isUsed = (version: string) =>
      isProved({ ...form, allowsCompiledEngines: true }, generated, version);
    expect(['9.10.2', '9.11.0', '9.12.0'].map(isUsed)).toEqual([false, false, true]);
  });

  test('with no strided data gradient for cuBLASLt whose sums it may split', () => {
    const isForCublasLt = (filters: number): boolean => {
      const nhwc = (...shape: number[]) => describeTensor('f16', shape, { layout: 'NHWC' });
      const inputs = { dy: nhwc(1, filters, 4, 4), w: nhwc(filters, 8, 1, 1) };
      const graph = defineGraph(inputs, (v) => ({
        dx: ops.convolutionDataGradient(v.dy, v.w, { stride: 2, inputShape: [1, 8, 8, 8] }),
      }));
      return isProved(formsOf(graph.dataflow)[0][0], { engine: 63, knobs: {}, notes: [] });
    };
    expect([isForCublasLt(2048), isForCublasLt(4104)]).toEqual([true, false]);
  });

  test('with no 16-bit convolution for cuBLASLt whose sums it may split', () => {
    const isForCublasLt = (channels: number, width: number): boolean => {
      const inputs = {
        x: describeTensor('f16', [1, channels, 1, width], { layout: 'NHWC' }),
        w: describeTensor('f16', [8, channels, 1, 1], { layout: 'NHWC' }),
      };
      const graph = defineGraph(inputs, (v) => ({ y: ops.convolution(v.x, v.w) }));
      return isProved(formsOf(graph.dataflow)[0][0], { engine: 58, knobs: {}, notes: [] });
    };
    expect(isForCublasLt(2048, 1)).toBe(true);
    expect(isForCublasLt(2056, 1)).toBe(false);
    expect(isForCublasLt(2056, 2 ** 19)).toBe(true);
  });

  test('into slices of a batch that a grid has no room for', () => {
    const slicesOf = (...shape: number[]) => {
      const x = describeTensor('f16', shape);
      const graph = defineGraph({ x }, (v) => ({ y: ops.attention(v.x, v.x, v.x) }));
      return formsOf(graph.dataflow)[0].map(({ slices }) => slices);
    };
    expect([slicesOf(140_000, 2, 4, 16), slicesOf(1, 70_000, 4, 16)]).toEqual([[4], []]);
  });

  test('into slices of the batch, where a tensor has 2 ** 31 elements or more', async () => {
    const nhwc = (...shape: number[]) => describeTensor('f16', shape, { layout: 'NHWC' });
    const graph = defineGraph({ x: nhwc(33, 16, 2048, 2048), w: nhwc(16, 16, 1, 1) }, (v) => ({
      y: ops.convolution(v.x, v.w),
    }));
    const [[form]] = formsOf(graph.dataflow);
    expect([form.slices, form.sliceBytes]).toEqual([3, [11 * 2 ** 27, 0, 11 * 2 ** 27]]);
    expect((await build(graph)).executable.parts).toMatchObject([{ runsOn: 'cudnn' }]);
  });

  test('with TF32 only for the operation that it is exact for', async () => {
    const nhwc = (dtype, ...shape: number[]) => describeTensor(dtype, shape, { layout: 'NHWC' });
    const pair = (dtype) => [nhwc(dtype, 8, 64, 28, 28), nhwc(dtype, 64, 16, 3, 3)];
    const [[a, b], [c, d]] = [pair('f16'), pair('f32')];
    const graph = defineGraph({ a, b, c, d }, (v) => ({
      y: ops.exp(ops.convolution(v.a, v.b, { groups: 4, padding: 1 })),
      z: ops.convolution(v.c, v.d, { groups: 4, padding: 1 }),
    }));
    const { algorithm } = await build(graph);
    expect(algorithm.parts.map(({ notes }) => notes.includes('tensorCore'))).toEqual([true, false]);
    expect((await build(graph, {}, algorithm)).algorithm.equals(algorithm)).toBe(true);
  });

  test('with a residual stream in a few buffers, within a limit that only cuDNN can meet', {
    tags: 'long',
  }, async () => {
    const heads = describeTensor('f16', [2, 8, 2048, 64]);
    const graph = defineGraph({ x: heads }, ({ x }) => {
      let y = x;
      for (let layer = 0; layer < 20; layer++) y = ops.add(y, ops.attention(y, y, y));
      return { y };
    });
    const { executable } = await build(graph, { workspaceLimitBytes: 10 * 2 * heads.length });
    expect(executable.parts.filter(({ runsOn }) => runsOn === 'cudnn')).toHaveLength(20);
  });

  test('within a workspace limit, or is refused with what it needs', async () => {
    const x = describeTensor('f32', [1 << 20]);
    const sum = defineGraph({ x }, (v) => ({ y: ops.reduce('sum', v.x) }));
    expect((await build(sum)).executable.parts).toHaveLength(2);
    expect((await build(sum, { workspaceLimitBytes: 0 })).executable.workspaceBytes).toBe(0);
    await expect(build(twoEngines, { workspaceLimitBytes: 0 })).rejects.toThrow(
      /need \d+ bytes of workspace, and workspaceLimitBytes is 0/,
    );
  });

  test('in time that grows as the graph does', { tags: 'long' }, async () => {
    const graph = defineGraph({ x: describeTensor('f32', [64]) }, ({ x }) => {
      let y = x;
      for (let step = 0; step < 10_000; step++) y = ops.add(y, x);
      return { y };
    });
    expect((await build(graph)).executable.parts.length).toBeLessThan(100);
  });
});
