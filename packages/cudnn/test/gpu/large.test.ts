// Sizes at which 32-bit indices and grids give out. Inputs are made on the device from their indices,
// and results are checked there against closed forms, by kernels that share nothing with the plans.
import type { DeviceArray, Module } from '@warpline/cuda';
import { defineGraph, describeTensor, ops, type TensorDescriptor } from '@warpline/cudnn';
import { expect, test } from 'vitest';
import { describeOnGpu } from './support.ts';

interface Large {
  readonly inputs: Record<string, TensorDescriptor>;
  readonly define: (values) => unknown;
  /** C expressions of `i`, the position in memory. `at(j)` is any input's element at `j`, unless `input` is given. */
  readonly expected: string;
  readonly input?: string;
  readonly relative?: number;
}

const f32 = (...shape: number[]) => describeTensor('f32', shape);
const f16 = (...shape: number[]) => describeTensor('f16', shape);
const nhwc = (...shape: number[]) => describeTensor('f16', shape, { layout: 'NHWC' });
const over = (count: number, start: string, step: string): string =>
  `[=] { double r = ${start}; for (long long k = 0; k < ${count}; ++k) r = ${step}; return r; }()`;
const PAST_32_BITS = 2 ** 32 + 2 ** 20 + 3;
const parameters = ({ x, c }) =>
  ops.batchNorm(x, { scale: c, bias: c, mean: c, variance: ops.abs(c) }, { epsilon: 1 });

const cases: Record<string, Large> = {
  'relu of 1,000,001 elements': {
    inputs: { x: f32(1_000_001) },
    define: (v) => ops.relu(v.x),
    expected: 'fmax(at(i), 0.0)',
  },
  'relu past 2 ** 32 elements': {
    inputs: { x: f16(PAST_32_BITS) },
    define: (v) => ops.relu(v.x),
    expected: 'fmax(at(i), 0.0)',
  },
  'a sum of 2 ** 21': {
    inputs: { x: f32(2 ** 21) },
    define: (v) => ops.reduce('sum', v.x),
    expected: over(2 ** 21, '0', 'r + at(k)'),
  },
  'a sum past 2 ** 32 elements': {
    inputs: { x: f16(PAST_32_BITS) },
    define: (v) => ops.reduce('sum', v.x),
    input: 'j >= 1ll << 32 ? 3000 : 1.5',
    expected: `${1.5 * 2 ** 32 + 3000 * (2 ** 20 + 3)}.0`,
    relative: 2e-5,
  },
  'sums of columns past 2 ** 32 elements': {
    inputs: { x: f16(65_544, 65_544) },
    define: (v) => ops.reduce('sum', v.x, { axes: [0] }),
    expected: over(65_544, '0', 'r + at(k * 65544 + i)'),
  },
  'a transpose past 2 ** 32 elements': {
    inputs: { x: f16(65_544, 65_544) },
    define: (v) => ops.store(ops.negate(ops.transpose(v.x)), { strides: [65_544, 1] }),
    expected: '-at(i % 65544 * 65544 + i / 65544)',
  },
  'softmax of 2 ** 31 elements in rows': {
    inputs: { x: f32(2 ** 26, 32) },
    define: (v) => ops.softmax(v.x),
    expected: `expf(at(i)) / ${over(32, '0', 'r + expf(at(i / 32 * 32 + k))')}`,
    relative: 2e-5,
  },
  'softmax of one row of 2 ** 31 elements': {
    inputs: { x: f32(2 ** 31) },
    define: (v) => ops.softmax(v.x),
    input: 'j % 2',
    expected: `exp(at(i)) / ${2 ** 30 * (1 + Math.E)}`,
    relative: 2e-5,
  },
  'a wide max pool with more than 2 ** 23 outputs': {
    inputs: { x: nhwc(1, 8, 1, 2 ** 21 + 9) },
    define: (v) => ops.pool(v.x, { mode: 'max', window: [1, 9], stride: 1 }),
    expected: over(9, '-9', 'fmax(r, at(i + 8 * k))'),
  },
  'pooling [160, 64, 512, 512]': {
    inputs: { x: nhwc(160, 64, 512, 512) },
    define: (v) => ops.pool(v.x, { mode: 'max', window: 2 }),
    expected: over(
      4,
      '-9',
      'fmax(r, at((i / 16384 * 2 + k / 2) * 32768 + (i / 64 % 256 * 2 + k % 2) * 64 + i % 64))',
    ),
  },
  'batch norm of 70,000 images': {
    inputs: { x: f32(70_000, 4, 3, 3), c: f32(4) },
    define: parameters,
    input: 'j % 7 + 4',
    expected: '[=] { double c = at(i / 9 % 4); return (at(i) - c) / sqrt(c + 1) * c + c; }()',
    relative: 2e-5,
  },
  'a convolution past 2 ** 31 elements': {
    inputs: { x: nhwc(33, 16, 2048, 2048), w: nhwc(16, 16, 1, 1) },
    define: (v) => ops.convolution(v.x, v.w),
    expected: over(16, '0', 'r + at(i / 16 * 16 + k) * at(i % 16 * 16 + k)'),
  },
  'a data gradient of a convolution past 2 ** 31 elements': {
    inputs: { dy: nhwc(33, 16, 2048, 2048), w: nhwc(16, 16, 1, 1) },
    define: (v) => ops.convolutionDataGradient(v.dy, v.w, { inputShape: v.dy.shape }),
    expected: over(16, '0', 'r + at(i / 16 * 16 + k) * at(k * 16 + i % 16)'),
  },
  'attention past 2 ** 31 elements': {
    inputs: { x: f16(4098, 64, 64, 128) },
    // All the rows of a head are alike, so each result is that row.
    define: (v) => ops.attention(v.x, v.x, v.x, { scale: 2 ** -14 }),
    input: '(j / 8192 + j % 128) % 13',
    expected: 'at(i)',
    relative: 2e-3,
  },
  'attention of a batch of 140,000': {
    inputs: { x: f16(140_000, 2, 4, 16) },
    define: (v) => ops.attention(v.x, v.x, v.x, { scale: 2 ** -14 }),
    input: '(j / 64 + j % 16) % 13',
    expected: 'at(i)',
    relative: 2e-3,
  },
  '70,000 heads that attend': {
    inputs: { x: f16(1, 70_000, 4, 16) },
    define: (v) => ops.attention(v.x, v.x, v.x, { scale: 2 ** -14 }),
    input: '(j / 64 + j % 16) % 13',
    expected: 'at(i)',
    relative: 2e-3,
  },
  'a matmul past 2 ** 31 elements': {
    inputs: { a: f16(2 ** 16 + 8, 16), b: f16(16, 2 ** 15) },
    define: (v) => ops.matmul(v.a, v.b),
    expected: over(16, '0', 'r + at(i / 32768 * 16 + k) * at(k * 32768 + i % 32768)'),
  },
};

const source = ({
  expected,
  input = '(double)((j * 0x9E3779B97F4A7C15ull) >> 60) - 8',
  relative = 0,
}: Large): string => `
  #include <cuda_fp16.h>
  #define EACH for (long long i = blockIdx.x * 256ll + threadIdx.x; i < n; i += gridDim.x * 256ll)
  __device__ double at(long long j) { return ${input}; }
  extern "C" __global__ void make(void* x, long long n, bool isHalf) {
    EACH if (isHalf) ((__half*)x)[i] = (float)at(i); else ((float*)x)[i] = at(i);
  }
  extern "C" __global__ void check(const void* y, long long n, bool isHalf, unsigned long long* firstWrong) {
    EACH {
      const double got = isHalf ? (float)((const __half*)y)[i] : ((const float*)y)[i], wanted = ${expected};
      if (!(fabs(got - wanted) <= ${relative} * fabs(wanted))) atomicMin(firstWrong, i);
    }
  }`;

describeOnGpu('Large graphs', (rig) => {
  const launch = (module: Module, name: string, array: DeviceArray, ...rest: DeviceArray[]) =>
    module
      .kernel(name)
      .launch({ grid: 4096, block: 256 }, array, array.length, array.dtype === 'f16', ...rest);

  test.each(Object.entries(cases))('%s', async (title, large) => {
    const { gpu, cudnn } = rig;
    const graph = defineGraph(large.inputs, (values) => ({ y: large.define(values) }));
    using plan = await cudnn.plan(graph);
    expect(plan.parts.some(({ runsOn }) => runsOn === 'cudnn')).toBe(
      /convolution|matmul|attention/.test(title),
    );
    using module = await gpu.compile(source(large));
    using firstWrong = gpu.from(BigUint64Array.of(2n ** 63n));
    const arrays = Object.fromEntries(
      Object.entries(graph.tensors).map(([name, { dtype, length }]) => [
        name,
        gpu.alloc(dtype, length),
      ]),
    );
    try {
      for (const name of Object.keys(large.inputs)) launch(module, 'make', arrays[name]);
      arrays.y.fill(Number.NaN);
      plan.run(arrays);
      launch(module, 'check', arrays.y, firstWrong);
      expect((await firstWrong.read())[0]).toBe(2n ** 63n);
    } finally {
      for (const array of Object.values(arrays)) array.dispose();
    }
  });
});
