// cuDNN accepts some layouts and broadcasts that it then gets wrong. These look for such faults.
import { convert } from '@warpline/core';
import { describeTensor, ops, type TensorDescriptor } from '@warpline/cudnn';
import * as exact from '../reference.ts';
import { type Case, check, tensorOf } from './case.ts';

const plus = (a: exact.Host, b: exact.Host): exact.Host => exact.map((p, q) => p + q, a, b);
const strided = (dtype: 'f16' | 'f32', shape: number[], strides: number[]) =>
  describeTensor(dtype, shape, { strides });

/** The shape with each choice of axes made 1. */
const broadcastsOf = (shape: number[]): number[][] =>
  exact
    .indices(shape.map(() => 2))
    .map((kept) => shape.map((size, axis) => (kept[axis] ? size : 1)));

const [a, b] = [tensorOf('f16', [3, 8, 24]), tensorOf('f16', [3, 24, 16])];
const [image, w] = [tensorOf('f16', [2, 8, 6, 5], 'NHWC'), tensorOf('f16', [16, 8, 3, 2], 'NHWC')];
const planar = tensorOf('f16', [2, 8, 6, 5], 'NCHW');
const gapped = strided('f16', [2, 8, 6, 5], [640, 1, 96, 16]);
const pooling = { mode: 'max', window: [3, 2], stride: 1 } as const;
const halving = { stride: 2, padding: [1, 1] };
const eight = tensorOf('f32', [8]);

const matrices: [TensorDescriptor, TensorDescriptor][] = [
  [strided('f16', [3, 8, 24], [400, 32, 1]), strided('f16', [3, 24, 16], [800, 24, 1])],
  [strided('f16', [3, 8, 24], [400, 48, 2]), b],
  [strided('f16', [3, 8, 24], [192, 1, 8]), tensorOf('f16', [24, 16])],
  [strided('f16', [3, 8, 24], [24, 72, 1]), b],
  [tensorOf('f16', [2, 3, 8, 24]), b],
];

export const awkwardCases: Case[] = [
  ...broadcastsOf([3, 8, 16]).map((shape) =>
    check(
      `matmul plus [${shape}]`,
      { a, b, c: tensorOf('f16', shape) },
      (v) => ops.add(ops.matmul(v.a, v.b), v.c),
      (d) => plus(exact.matmul(d.a, d.b), d.c),
    ),
  ),
  ...broadcastsOf([2, 16, 4, 4]).map((shape) =>
    check(
      `convolution plus [${shape}]`,
      { image, w, c: tensorOf('f16', shape, 'NHWC') },
      (v) => ops.add(ops.convolution(v.image, v.w), v.c),
      (d) => plus(exact.convolution(d.image, d.w), d.c),
    ),
  ),
  ...[
    [2, 1, 6, 1],
    [1, 8, 1, 5],
    [2, 8, 1, 5],
    [1, 1, 6, 1],
  ].map((shape) =>
    check(
      `an image plus [${shape}]`,
      { image, c: tensorOf('f16', shape, 'NHWC') },
      (v) => ops.add(v.image, v.c),
      (d) => plus(d.image, d.c),
    ),
  ),
  ...[[1], [0, 2, 3]].flatMap((axes) =>
    [
      [1, 8, 1, 1],
      [2, 1, 6, 5],
      [2, 8, 1, 1],
    ].map((shape) =>
      check(
        `the sum over [${axes}] of an image plus [${shape}]`,
        { image, c: tensorOf('f16', shape, 'NHWC') },
        (v) => ops.reduce('sum', ops.add(v.image, v.c), { axes }),
        (d) => exact.reduce('sum', plus(d.image, d.c), axes),
      ),
    ),
  ),
  ...[[2], [1], [0], [0, 1], [1, 2], [0, 1, 2]].map((axes) =>
    check(
      `the sum over [${axes}] of a matmul`,
      { a, b },
      (v) => ops.reduce('sum', ops.matmul(v.a, v.b), { axes }),
      (d) => exact.reduce('sum', exact.matmul(d.a, d.b), axes),
    ),
  ),
  ...matrices.map(([left, right]) =>
    check(
      `matmul of ${left} and ${right}`,
      { a: left, b: right },
      (v) => ops.matmul(v.a, v.b),
      (d) => exact.matmul(d.a, d.b),
    ),
  ),
  ...[
    [128, 1, 8],
    [200, 24, 1],
  ].map((strides) =>
    check(
      `matmul stored with strides [${strides}]`,
      { a, b },
      (v) => ops.store(ops.matmul(v.a, v.b), { strides }),
      (d) => exact.matmul(d.a, d.b),
    ),
  ),
  ...(['add', 'multiply'] as const).map((name) =>
    check(
      `${name} of a planar image and a value for each channel`,
      { planar, c: tensorOf('f16', [8, 1, 1]) },
      (v) => ops[name](v.planar, v.c),
      (d) => exact.map((p, q) => (name === 'add' ? p + q : p * q), d.planar, d.c),
    ),
  ),
  check(
    'a cast to bf16, stored as f32',
    { x: tensorOf('f32', [6, 8]) },
    (v) => ops.store(ops.cast(v.x, 'bf16'), { dtype: 'f32' }),
    (d) => exact.map((p) => convert(convert([p], 'bf16'), 'f64', { from: 'bf16' })[0], d.x),
  ),
  check(
    'every other element',
    { x: strided('f32', [3, 5, 7], [100, 20, 2]) },
    (v) => ops.exp(v.x),
    (d) => exact.map(Math.exp, d.x),
  ),
  check(
    'a pointwise result with gaps',
    { a },
    (v) => ops.store(ops.exp(v.a), { strides: [400, 32, 1] }),
    (d) => exact.map(Math.exp, d.a),
  ),
  check(
    'a convolution of a relu',
    { image, w },
    (v) => ops.convolution(ops.relu(v.image), v.w),
    (d) =>
      exact.convolution(
        exact.map((p) => Math.max(p, 0), d.image),
        d.w,
      ),
  ),
  check(
    'the channel sums of a convolution',
    { image, w },
    (v) => ops.reduce('sum', ops.convolution(v.image, v.w), { axes: [0, 2, 3] }),
    (d) => exact.reduce('sum', exact.convolution(d.image, d.w), [0, 2, 3]),
  ),
  check(
    'a pooling plus a bias',
    { image, c: tensorOf('f16', [8, 1, 1]) },
    (v) => ops.add(ops.pool(v.image, pooling), v.c),
    (d) => plus(exact.pool(d.image, pooling), d.c),
  ),
  check(
    'the channel sums of a pooling',
    { image },
    (v) => ops.reduce('sum', ops.pool(v.image, pooling), { axes: [0, 2, 3] }),
    (d) => exact.reduce('sum', exact.pool(d.image, pooling), [0, 2, 3]),
  ),
  check(
    'a convolution of a biased image',
    { image, w, c: tensorOf('f16', [8, 1, 1]) },
    (v) => ops.convolution(ops.add(v.image, v.c), v.w, { padding: 1 }),
    (d) => exact.convolution(plus(d.image, d.c), d.w, { padding: 1 }),
  ),
  check(
    'a data gradient through a relu',
    { image, w, dy: tensorOf('f16', [2, 16, 3, 3], 'NHWC') },
    (v) =>
      ops.gradient(
        'relu',
        ops.convolutionDataGradient(v.dy, v.w, { ...halving, inputShape: image.shape }),
        v.image,
      ),
    (d) =>
      exact.finiteDifferences(
        (at) =>
          exact.convolution(
            exact.map((p) => Math.max(p, 0), at),
            d.w,
            halving,
          ),
        d.image,
        d.dy,
        1e-7,
      ),
  ),
  check(
    'a weight gradient of a relu',
    { image, w, dy: tensorOf('f16', [2, 16, 3, 3], 'NHWC') },
    (v) =>
      ops.convolutionWeightGradient(v.dy, ops.relu(v.image), { ...halving, weightShape: w.shape }),
    (d) =>
      exact.finiteDifferences(
        (at) =>
          exact.convolution(
            exact.map((p) => Math.max(p, 0), d.image),
            at,
            halving,
          ),
        d.w,
        d.dy,
        1,
      ),
  ),
  ...[[24], [8, 1]].map((shape) =>
    check(
      `a matmul of a sum with [${shape}]`,
      { a, b, c: tensorOf('f16', shape) },
      (v) => ops.matmul(ops.add(v.a, v.c), v.b),
      (d) => exact.matmul(plus(d.a, d.c), d.b),
    ),
  ),
  check(
    'relu of a layer norm',
    { x: tensorOf('f32', [5, 8]), scale: eight, bias: eight },
    (v) => ops.relu(ops.layerNorm(v.x, v.scale, v.bias)),
    (d) =>
      exact.map(
        (z, scale, bias) => Math.max(z * scale + bias, 0),
        exact.standardize(d.x, [1], 1e-5).z,
        d.scale,
        d.bias,
      ),
  ),
  check(
    'a small sum, broadcast',
    { a, c: tensorOf('f16', [3, 8, 1]) },
    (v) => ops.add(v.a, ops.add(v.c, 1)),
    (d) => exact.map((p, q) => p + q + 1, d.a, d.c),
  ),
  check(
    'two crossed broadcasts',
    { a, c: tensorOf('f16', [8, 1]), e: tensorOf('f16', [3, 1, 1]) },
    (v) => ops.add(ops.add(v.a, v.c), v.e),
    (d) => plus(plus(d.a, d.c), d.e),
  ),
  check(
    'images in two layouts',
    { image, planar },
    (v) => ops.add(v.image, v.planar),
    (d) => plus(d.image, d.planar),
  ),
  ...[image, planar, gapped].flatMap((x) => [
    check(
      `exp of ${x} stored as NHWC`,
      { x },
      (v) => ops.store(ops.exp(v.x), { layout: 'NHWC' }),
      (d) => exact.map(Math.exp, d.x),
    ),
    ...(['NCHW', 'NHWC'] as const).flatMap((layout) => [
      check(
        `pooling of ${x} stored as ${layout}`,
        { x },
        (v) => ops.store(ops.pool(v.x, pooling), { layout }),
        (d) => exact.pool(d.x, pooling),
      ),
      check(
        `convolution of ${x} stored as ${layout}`,
        { x, w },
        (v) => ops.store(ops.convolution(v.x, v.w), { layout }),
        (d) => exact.convolution(d.x, d.w),
      ),
      check(
        `softmax of ${x} stored as ${layout}`,
        { x },
        (v) => ops.store(ops.softmax(v.x, { axis: 1 }), { layout }),
        (d) => exact.softmax(d.x, 1),
      ),
    ]),
    check(
      `the channel sums of ${x}`,
      { x },
      (v) => ops.reduce('sum', v.x, { axes: [0, 2, 3] }),
      (d) => exact.reduce('sum', d.x, [0, 2, 3]),
    ),
  ]),
  ...(['f32', 'bf16'] as const).map((dtype) =>
    check(
      `pooling of f16 stored as ${dtype}`,
      { image },
      (v) => ops.store(ops.pool(v.image, pooling), { dtype }),
      (d) => exact.pool(d.image, pooling),
    ),
  ),
  check(
    'relu of a pooling',
    { image },
    (v) => ops.relu(ops.pool(v.image, pooling)),
    (d) => exact.map((p) => Math.max(p, 0), exact.pool(d.image, pooling)),
  ),
  check(
    'pooling of a relu',
    { image },
    (v) => ops.pool(ops.relu(v.image), pooling),
    (d) => exact.map((p) => Math.max(p, 0), exact.pool(d.image, pooling)),
  ),
  check(
    'a sum stored as f16',
    { a },
    (v) => ops.store(ops.reduce('sum', v.a, { axes: [2] }), { dtype: 'f16' }),
    (d) => exact.reduce('sum', d.a, [2]),
  ),
  check(
    'a sum over an axis of size 1',
    { x: tensorOf('f32', [6, 1, 8]) },
    (v) => ops.reduce('sum', v.x, { axes: [1] }),
    (d) => d.x,
  ),
  check(
    'a matmul of a relu',
    { a, b },
    (v) => ops.matmul(ops.relu(v.a), v.b),
    (d) =>
      exact.matmul(
        exact.map((p) => Math.max(p, 0), d.a),
        d.b,
      ),
  ),
  check(
    'layer norm of a sum',
    { x: tensorOf('f32', [5, 8]), y: tensorOf('f32', [5, 8]), scale: eight, bias: eight },
    (v) => ops.layerNorm(ops.add(v.x, v.y), v.scale, v.bias),
    (d) =>
      exact.map(
        (z, scale, bias) => z * scale + bias,
        exact.standardize(plus(d.x, d.y), [1], 1e-5).z,
        d.scale,
        d.bias,
      ),
  ),
];
