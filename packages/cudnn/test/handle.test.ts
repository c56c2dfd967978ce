// The handle, on the fake driver and a cuDNN that plans and does not compute.

import { inspect } from 'node:util';
import { deviceArrayOf } from '@warpline/core/internal';
import { createContext } from '@warpline/cuda';
import { createCudnn, defineGraph, describeTensor, ops, tensor } from '@warpline/cudnn';
import { fakeDriverPath, hasCCompiler } from '@warpline/testkit';
import { describeBackends, importBackend, needs } from '@warpline/testkit/vitest';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { standInFor } from './stand-in.js';

if (hasCCompiler()) vi.stubEnv('WARPLINE_LIBRARY_PATH', fakeDriverPath());

const shown = (value: unknown) => inspect(value, { breakLength: Infinity });
const matrix = describeTensor('f32', [8, 8]);
const graph = defineGraph({ x: matrix }, ({ x }) => ({ y: ops.abs(ops.negate(x)) }));
const BAD_NUMBERS = [-2, 1.5, Number.NaN, 2 ** 53, '1', 1n];

describeBackends(
  'On a stand-in',
  [needs.compiler, needs.cudnn, needs.cublas, needs.nvrtc],
  (name) => {
    let backend: Awaited<ReturnType<typeof importBackend>>;
    beforeAll(async () => {
      ({ backend } = standInFor(await importBackend(name)));
    });

    async function open() {
      const gpu = await createContext({ backend });
      const cudnn = await createCudnn(gpu);
      const [x, y] = [gpu.zeros('f32', 64), gpu.zeros('f32', 64)];
      onTestFinished(() => {
        for (const resource of [x, y, cudnn, gpu]) resource.dispose();
      });
      return { gpu, cudnn, x, y };
    }

    test('console.log shows each object in a line', async () => {
      const { cudnn, x } = await open();
      const plan = await cudnn.plan(graph, { cache: false });
      const resources = [cudnn, plan, tensor(x, [8, 8])];
      const forms = [
        `Cudnn { version: '${cudnn.platform.cudnnVersion}', device: 0 }`,
        `Plan { operations: 'negate → abs', algorithm: '${plan.algorithm}', source: 'heuristics', workspaceBytes: 0 }`,
        "Tensor { dtype: 'f32', shape: [ 8, 8 ], strides: [ 8, 1 ], device: 0 }",
      ];
      expect(resources.map(shown)).toEqual(forms);
      for (const resource of resources) resource.dispose();
      expect(resources.map(shown)).toEqual(
        forms.map((form) => form.replace(' {', ' (disposed) {')),
      );
      expect([graph, matrix].map(shown)).toEqual([
        "OperationGraph { operations: 'negate → abs', inputs: 'x: f32[8, 8]', outputs: 'y: f32[8, 8]' }",
        "TensorDescriptor { dtype: 'f32', shape: [ 8, 8 ], strides: [ 8, 1 ] }",
      ]);
      expect(shown(plan.algorithm)).toMatch(
        /^Algorithm { engine: -1, knobs: {.*}, notes: \[.*\] }$/,
      );
      defineGraph({ x: matrix }, ({ x }) => {
        expect(shown(x)).toBe("Value { dtype: 'f32', shape: [ 8, 8 ] }");
        return { y: ops.abs(x) };
      });
    });

    test('timing and one-line operations work after the context is disposed', async () => {
      const { gpu, cudnn, x, y } = await open();
      using plan = await cudnn.plan(graph);
      gpu.dispose();
      const records = await cudnn.benchmark(graph, { x, y }, { algorithms: [plan.algorithm] });
      expect(records).toMatchObject([{ status: 'success' }]);
      using result = await cudnn.compute({ x: tensor(x, [8, 8]) }, ({ x }) => ops.abs(x));
      expect(await result.array.read()).toHaveLength(64);
    });

    test("a tensor over another package's memory disposes that memory", async () => {
      const { x } = await open();
      const memory = { dtype: 'f32', [deviceArrayOf]: x, dispose: vi.fn() };
      tensor(memory, [8, 8]).dispose();
      expect(memory.dispose).toHaveBeenCalledOnce();
    });

    test('bad numbers are refused', async () => {
      const { cudnn, x } = await open();
      using plan = await cudnn.plan(graph);
      const [image, weights] = [tensor(x, [1, 2, 4, 4]), tensor(x, [2, 2, 1, 1])];
      const [heads, row] = [tensor(x.as('f16'), [1, 2, 8, 8]), tensor(x, [8])];
      const square = tensor(x, [8, 8]);
      const integers = {
        'a shape': (bad) => tensor(x, [bad, 2]),
        strides: (bad) => describeTensor('f32', [2, 2], { strides: [bad, 1] }),
        alignment: (bad) => describeTensor('f32', [2], { alignment: bad }),
        workspaceLimitBytes: (bad) => cudnn.plan(graph, { workspaceLimitBytes: bad }),
        engine: (bad) => plan.algorithm.copy({ engine: bad }),
        knobs: (bad) => plan.algorithm.copy({ knobs: { stages: bad } }),
        stride: (bad) => cudnn.convolution(image, weights, { stride: bad }),
        padding: (bad) => cudnn.convolution(image, weights, { padding: [0, bad] }),
        dilation: (bad) => cudnn.convolution(image, weights, { dilation: bad }),
        groups: (bad) => cudnn.convolution(image, weights, { groups: bad }),
        window: (bad) => cudnn.pool(image, { mode: 'max', window: bad }),
        axis: (bad) => cudnn.softmax(row, { axis: bad }),
        axes: (bad) => cudnn.reduce('sum', row, { axes: [bad] }),
        reshape: (bad) => cudnn.compute({ row }, ({ row }) => ops.abs(ops.reshape(row, [bad, 8]))),
      };
      const reals = {
        alpha: (bad) => cudnn.convolution(image, weights, { alpha: bad }),
        epsilon: (bad) => cudnn.layerNorm(square, row, row, { epsilon: bad }),
        scale: (bad) => cudnn.attention(heads, heads, heads, { scale: bad }),
      };
      for (const [calls, values] of [
        [integers, BAD_NUMBERS],
        [reals, [Number.NaN, '1', 1n]],
      ] as const) {
        for (const [what, call] of Object.entries(calls)) {
          for (const bad of values) {
            await expect.soft((async () => call(bad))(), `${what} ${bad}`).rejects.toMatchObject({
              name: 'ArgumentError',
            });
          }
        }
      }
    });
  },
);
