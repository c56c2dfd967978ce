import {
  defineGraph,
  describeTensor,
  ops,
  type TensorDescriptor,
  tensor,
  type Value,
} from '@warpline/cudnn';
import { runScript } from '@warpline/testkit';
import { describe, expect, test } from 'vitest';

const f32 = (...shape: number[]) => describeTensor('f32', shape);
type Values = Record<string, Value<never>>;
const infer = (
  inputs: Record<string, TensorDescriptor>,
  define: (v: Values) => Value,
): TensorDescriptor => defineGraph(inputs, (v) => ({ out: define(v as Values) })).tensors.out;

test('importing the package loads nothing native', async () => {
  const script = `await import('@warpline/cudnn'); await import('@warpline/cudnn/raw');
    console.log(process.report.getReport().sharedObjects.filter((name) => /\\.node$|libcud|nvrtc|cublas/i.test(name)).length)`;
  expect(await runScript(script, { cwd: new URL('..', import.meta.url) })).toMatchObject({
    status: 0,
    stdout: '0\n',
  });
});

describe('Tensor descriptors', () => {
  test.each(['f16', 'bf16', 'f32', 'f64', 'i8', 'u8', 'i32', 'i64', 'bool'] as const)(
    'describe %s by layout, by strides and in N dimensions',
    (dtype) => {
      const shape = [2, 3, 5, 7];
      expect(describeTensor(dtype, shape, { layout: 'NCHW' })).toMatchObject({
        dtype,
        shape,
        strides: [105, 35, 7, 1],
        length: 210,
        packed: true,
      });
      expect(describeTensor(dtype, shape, { layout: 'NHWC' }).strides).toEqual([105, 1, 21, 3]);
      expect(describeTensor(dtype, shape, { strides: [200, 50, 8, 1] })).toMatchObject({
        length: 339,
        packed: false,
      });
      expect(describeTensor(dtype, [2, 2, 2, 2, 2, 3]).strides).toEqual([48, 24, 12, 6, 3, 1]);
    },
  );

  test.each<[RegExp, ...unknown[]]>([
    [/dtype must be one of/, 'u16', [1]],
    [/array of 1 to 8 integers/, 'f32', []],
    [/array of 1 to 8 integers/, 'f32', Array(9).fill(1)],
    [/shape\[1\] must be an integer of 1 or more/, 'f32', [2, 0]],
    [/shape\[0\] must be an integer/, 'f32', [1.5]],
    [/smaller than 2\*\*53/, 'f32', [2 ** 30, 2 ** 30]],
    [/for NHWC must be of 4 axes/, 'f32', [2, 3], { layout: 'NHWC' }],
    [/strides\[0\] must be an integer of 1 or more/, 'f32', [2, 3], { strides: [0, 1] }],
    [/do not overlap/, 'f32', [2, 3], { strides: [2, 1] }],
    [/left out where strides/, 'f32', [1, 2, 3], { layout: 'NWC', strides: [6, 3, 1] }],
    [/alignment must be one of 4, 8, 16/, 'f32', [2], { alignment: 2 }],
    [/but got 'stride'/, 'f32', [2], { stride: [1] }],
  ])('refuse bad input with %s', (message, ...args) => {
    expect(() => describeTensor(...(args as ['f32', number[]]))).toThrow(message);
  });

  test('go with device arrays only', () => {
    expect(() => tensor(new Float32Array(4) as never, [4])).toThrow(
      'must be a device array, but got a host Float32Array(4)',
    );
  });
});

describe('Graphs', () => {
  const image = describeTensor('f16', [2, 8, 9, 7], { layout: 'NHWC' });
  const inputs = {
    image,
    w: describeTensor('f16', [6, 4, 3, 2], { layout: 'NHWC' }),
    m: f32(4, 6),
    row: f32(6),
    bytes: describeTensor('u8', [4, 6]),
    q: describeTensor('f16', [1, 3, 5, 8]),
    k: describeTensor('f16', [1, 2, 5, 8]),
  };

  test('infer shapes, types and layouts', () => {
    const convolved = infer(inputs, (v) =>
      ops.relu(
        ops.convolution(v.image, v.w, { groups: 2, stride: [2, 1], padding: 1, dilation: [1, 3] }),
      ),
    );
    expect(`${convolved}`).toBe('f16[2, 6, 5, 6] with strides [180, 1, 36, 6]');
    expect(`${infer(inputs, (v) => ops.reduce('mean', v.image, { axes: [-1, 2] }))}`).toMatch(
      'f32[2, 8, 1, 1]',
    );
    expect(`${infer(inputs, (v) => ops.matmul(ops.transpose(v.m), v.m))}`).toMatch('f32[6, 6]');
    expect(`${infer(inputs, (v) => ops.greater(v.row, v.m))}`).toMatch('bool[4, 6]');
    expect(`${infer(inputs, (v) => ops.exp(ops.reshape(v.m, [2, 12])))}`).toMatch('f32[2, 12]');
  });

  test('have keys that tell every difference', () => {
    const key = (descriptor: TensorDescriptor<'f32'>, bound: number): string =>
      defineGraph({ x: descriptor }, ({ x }) => ({ y: ops.max(x, bound) })).key;
    expect(key(f32(4), 1)).toBe(key(f32(4), 1));
    const loose = describeTensor('f32', [4], { alignment: 4 });
    const keys = [
      key(f32(4), 1),
      key(f32(5), 1),
      key(loose, 1),
      key(f32(4), Infinity),
      key(f32(4), -Infinity),
    ];
    expect(new Set(keys).size).toBe(keys.length);
  });

  test.each<[string, (v: Values, variant: number) => Value]>([
    ['the alpha of an inner softmax', (v, n) => ops.exp(ops.softmax(v.x, { alpha: 1 + n }))],
    ['the alpha of an inner transform', (v, n) => ops.exp(ops.transform(v.x, { alpha: 1 + n }))],
    [
      'the axes of a transposed value',
      (v, n) => ops.store(ops.transpose(ops.exp(v.x), n, (n + 1) % 3), { layout: 'NCW' }),
    ],
  ])('have keys that tell %s', (_, define) => {
    const keys = [0, 1, 2].map(
      (n) => defineGraph({ x: f32(4, 4, 4) }, (v) => ({ y: define(v as Values, n) })).key,
    );
    expect(new Set(keys).size).toBe(3);
  });

  test.each<[RegExp, (v: Values) => Value]>([
    [
      /weights for 8 channels in 1 group must be of shape \[a multiple of 1, 8/,
      (v) => ops.convolution(v.image, v.w),
    ],
    [
      /small enough for the padded input/,
      (v) => ops.convolution(v.image, v.w, { groups: 2, dilation: 8 }),
    ],
    [
      /stride must be an array of 2 integers/,
      (v) => ops.convolution(v.image, v.w, { groups: 2, stride: [1] }),
    ],
    [
      /padding\[0\] must be an integer of 0 or more/,
      (v) => ops.convolution(v.image, v.w, { groups: 2, padding: -1 }),
    ],
    [
      /alpha must be a number within the range of f32/,
      (v) => ops.convolution(v.image, v.w, { groups: 2, alpha: 1e300 }),
    ],
    [
      /0 unless its result is an output/,
      (v) => ops.relu(ops.convolution(v.image, v.w, { groups: 2, beta: 1 })),
    ],
    [/weights of convolution must be of f16, but got f32/, (v) => ops.convolution(v.image, v.m)],
    [
      /dy of convolutionDataGradient must be of shape/,
      (v) => ops.convolutionDataGradient(v.image, v.w, { groups: 2, inputShape: image.shape }),
    ],
    [/b of matmul must be of 6 rows/, (v) => ops.matmul(v.m, v.m)],
    [
      /shapes of add must be equal or 1 along each axis, but got \[6, 4\] and \[6\]/,
      (v) => ops.add(ops.transpose(v.m), v.row),
    ],
    [/x of exp must be of f16 or bf16 or f32 or f64, but got u8/, (v) => ops.exp(v.bytes)],
    [/scale of rmsNorm must be shaped as the last axes/, (v) => ops.rmsNorm(v.q, v.row)],
    [
      /padding must be smaller than the window/,
      (v) => ops.pool(v.image, { mode: 'max', window: 2, padding: 2 }),
    ],
    [/axis must be an integer from -2 to 1/, (v) => ops.softmax(v.m, { axis: 2 })],
    [/0 unless its result is an output/, (v) => ops.exp(ops.softmax(v.m, { beta: 2 }))],
    [/x of a scaled transform must be of f16/, (v) => ops.transform(v.bytes, { alpha: 2 })],
    [/number of heads that divides 3/, (v) => ops.attention(v.q, v.k, v.k)],
    [/the result of store/, (v) => ops.exp(ops.store(ops.exp(v.m), {}))],
    [/options of matmul must be left out/, (v) => ops.matmul(v.m, v.m, { transposeA: true })],
    [/must be a newly computed value/, (v) => v.m],
    [/one of the graph's values, but got an array of 24 f32/, () => ops.exp(inputs.m as never)],
  ])('are refused with %s', (message, define) => {
    expect(() => infer(inputs, define)).toThrow(message);
  });

  test("refuse another graph's values, and outputs without names of their own", () => {
    let leaked: Value<'f32'>;
    defineGraph({ x: f32(4) }, ({ x }) => {
      leaked = x;
      return { y: ops.exp(x) };
    });
    expect(() => defineGraph({ x: f32(2) }, () => ({ y: ops.exp(leaked) }))).toThrow(
      /this graph's inputs/,
    );
    expect(() => defineGraph({ x: f32(2) }, ({ x }) => ops.exp(x) as never)).toThrow(
      /outputs by name/,
    );
    expect(() => defineGraph({ x: f32(2) }, ({ x }) => ({ x: ops.exp(x) }))).toThrow(
      /unlike that of any input/,
    );
  });
});
