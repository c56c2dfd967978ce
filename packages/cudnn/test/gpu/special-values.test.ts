import { defineGraph, describeTensor, type Layout, ops, tensor } from '@warpline/cudnn';
import { assertClose } from '@warpline/testkit';
import { expect, test } from 'vitest';
import { describeOnGpu } from './support.ts';

describeOnGpu('Special values', (rig) => {
  /** `define` of f32 inputs, each of one shape. */
  async function compute(
    shape: number[],
    inputs: Record<string, number[]>,
    define,
  ): Promise<number[]> {
    const tensors = Object.entries(inputs).map(([name, values]) => [
      name,
      tensor(rig.gpu.from(Float32Array.from(values)), shape),
    ]);
    using result = await rig.cudnn.compute(Object.fromEntries(tensors), define);
    return [...(await result.array.read())];
  }

  test('min, max and relu keep NaN', async () => {
    const inputs = { a: [NaN, 1, -Infinity], b: [2, NaN, -Infinity] };
    for (const name of ['min', 'max']) {
      expect(await compute([3], inputs, (v) => ops[name](v.a, v.b))).toEqual([NaN, NaN, -Infinity]);
    }
    expect(await compute([3], inputs, (v) => ops.relu(v.a))).toEqual([NaN, 1, 0]);
  });

  test('reductions and pooling keep NaN, and the maximum of -Infinity is -Infinity', async () => {
    const x = [1, NaN, 3, -Infinity, -Infinity, -Infinity, Infinity, Infinity, Infinity];
    const rows = (name) => compute([3, 3], { x }, (v) => ops.reduce(name, v.x, { axes: [1] }));
    for (const name of ['max', 'min', 'sum'])
      expect(await rows(name)).toEqual([NaN, -Infinity, Infinity]);
    for (const name of ['absMax', 'norm2'])
      expect(await rows(name)).toEqual([NaN, Infinity, Infinity]);
    const pooled = await compute([1, 1, 9], { x }, (v) =>
      ops.pool(v.x, { mode: 'max', window: 3 }),
    );
    expect(pooled).toEqual([NaN, -Infinity, Infinity]);
  });

  test('functions are accurate over their whole range', async () => {
    const x = [1e6, -3e9, 2 ** 100];
    assertClose(await compute([3], { x }, (v) => ops.sin(v.x)), x.map(Math.sin), {
      relative: 3e-7,
    });
    const extremes = [2 ** 127, 2 ** -149, 3];
    expect(await compute([3], { a: extremes, b: extremes }, (v) => ops.divide(v.a, v.b))).toEqual([
      1, 1, 1,
    ]);
    const scaled = (v) => ops.softmax(ops.multiply(v.x, 1.1));
    expect(await compute([2], { x: [1e30, 1.7e30] }, scaled)).toEqual([0, 1]);
  });

  test.each([
    ['cudnn', 2],
    ['generated', 1],
  ])('a query whose scores are all -Infinity gives zeros, on %s kernels', async (_, keys) => {
    const half = (values: Float32Array, rows: number) =>
      tensor(rig.gpu.from(values, { dtype: 'f16' }), [1, 1, rows, 8]);
    using q = half(new Float32Array(16).fill(1).with(0, -Infinity), 2);
    using k = half(new Float32Array(8 * keys).fill(1), keys);
    using y = await rig.cudnn.attention(q, k, k);
    expect([...(await y.array.read({ as: 'f32' }))]).toEqual([
      ...Array(8).fill(0),
      ...Array(8).fill(1),
    ]);
  });

  test.each<Layout>(['NHWC', 'NCHW'])(
    'NaN passes through a convolution, a bias and relu in %s',
    async (layout) => {
      for (const dtype of ['f16', 'f32'] as const) {
        const filled = (shape: number[], first: number) => {
          const values = new Float32Array(shape.reduce((a, b) => a * b)).fill(1).with(0, first);
          return tensor(rig.gpu.from(values, { dtype }), shape, { layout });
        };
        const inputs = {
          x: filled([1, 16, 4, 4], NaN),
          w: filled([16, 16, 1, 1], 1),
          b: filled([1, 16, 1, 1], 1),
        };
        using y = await rig.cudnn.compute(inputs, (v) =>
          ops.relu(ops.add(ops.convolution(v.x, v.w), v.b)),
        );
        const values = [...(await y.array.read({ as: 'f32' }))];
        expect([
          values.filter(Number.isNaN).length,
          values.filter((each) => each === 17).length,
        ]).toEqual([16, 240]);
      }
    },
  );

  test('a long 16-bit dot product is exact where only its partial sums are out of range', async () => {
    const length = 75_564;
    const ones = new Float32Array(length).fill(1);
    // The first half adds up to far more than the largest f16, and the second takes it all back.
    const terms = ones.map((_, at) => (at < length / 2 ? 256 : -256)).with(0, 259);
    using a = tensor(rig.gpu.from(terms, { dtype: 'f16' }), [1, length]);
    using b = tensor(rig.gpu.from(ones, { dtype: 'f16' }), [length, 1]);
    using y = await rig.cudnn.compute({ a, b }, (v) => ops.matmul(v.a, v.b));
    expect([...(await y.array.read({ as: 'f32' }))]).toEqual([3]);
  });

  test.each([
    ['f16', false],
    ['bf16', false],
    ['f32', true],
  ] as const)('long sums of %s keep their last terms, on every engine', async (dtype, tf32) => {
    const { gpu, cudnn } = rig;
    const image = (...shape: number[]) => describeTensor(dtype, shape, { layout: 'NHWC' });
    for (const k of [11_528, 57_608, 75_568]) {
      const graphs = [
        defineGraph(
          { a: describeTensor(dtype, [8, k]), b: describeTensor(dtype, [k, 8]) },
          (v) => ({ y: ops.matmul(v.a, v.b) }),
        ),
        defineGraph({ a: image(8, k, 1, 1), b: image(8, k, 1, 1) }, (v) => ({
          y: ops.convolution(v.a, v.b),
        })),
        defineGraph({ a: image(k, 8, 1, 1), b: image(k, 8, 1, 1) }, (v) => ({
          y: ops.convolutionWeightGradient(v.a, v.b, { weightShape: [8, 8, 1, 1] }),
        })),
      ];
      for (const [kind, graph] of graphs.entries()) {
        // Only the last term of each sum is not 0.
        const isLast = (at: number): boolean => (kind === 2 ? at >= 8 * (k - 1) : at % k === k - 1);
        using a = gpu.from(
          Float32Array.from({ length: 8 * k }, (_, at) => +isLast(at)),
          { dtype },
        );
        using b = gpu.from(new Float32Array(8 * k).fill(1), { dtype });
        using y = gpu.alloc(dtype, 64);
        const all = await cudnn.algorithms(graph, { tf32 });
        for (const algorithm of new Map(all.map((each) => [each.engine, each])).values()) {
          using plan = await cudnn.plan(graph, { algorithm, tf32 });
          y.fill(7);
          plan.run({ a, b, y });
          const values = new Set(await y.read({ as: 'f32' }));
          expect(values, `${k} terms, graph ${kind}, ${algorithm}`).toEqual(new Set([1]));
        }
      }
    }
  });

  test('no engine that is named by its number spreads a NaN beyond its windows', async () => {
    const { gpu, cudnn } = rig;
    const inputs = {
      x: describeTensor('f32', [2, 16, 16, 16]),
      w: describeTensor('f32', [16, 16, 3, 3]),
    };
    const graph = defineGraph(inputs, (v) => ({ y: ops.convolution(v.x, v.w, { padding: 1 }) }));
    using x = gpu.from(new Float32Array(inputs.x.length).fill(1).with(8 * 16 + 8, NaN));
    using w = gpu.from(new Float32Array(inputs.w.length).fill(1));
    using y = gpu.zeros('f32', inputs.x.length);
    using usual = await cudnn.plan(graph);
    const sources = new Set();
    for (let engine = 0; engine < 80; engine++) {
      using plan = await cudnn
        .plan(graph, { algorithm: usual.algorithm.copy({ engine }), tf32: true })
        .catch((error) => {
          expect(`${error}`).toMatch(/^NativeError|which rounds f32 to 16 bits/);
        });
      if (!plan) continue;
      sources.add(plan.source === 'given');
      plan.run({ x, w, y });
      expect((await y.read()).filter(Number.isNaN).length, `engine ${engine}`).toBe(9 * 16);
    }
    expect(sources.size, 'some were used and some replaced').toBe(2);
  });
});
