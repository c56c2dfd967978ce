// What arrays ask of the driver and of cuBLAS, on stand-ins for both that compute nothing.
import { type Arrays, createArrays } from '@warpline/array';
import { type Context, createContext, Graph } from '@warpline/cuda';
import { fakeDriverPath, hasCCompiler } from '@warpline/testkit';
import { describeBackends, importBackend, needs } from '@warpline/testkit/vitest';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { standInFor } from '../../cublas/test/stand-in.js';

if (hasCCompiler()) vi.stubEnv('WARPLINE_LIBRARY_PATH', fakeDriverPath());

describeBackends(
  'Arrays on the fake driver',
  [needs.compiler, needs.nvrtc, needs.cublas],
  (name) => {
    let standIn: ReturnType<typeof standInFor>;
    let gpu: Context;
    let np: Arrays;
    const ones = (shape: number[], dtype = 'f32') =>
      np.asarray(new Float32Array(shape.reduce((a, b) => a * b, 1)), { shape, dtype });
    const products = () => standIn.calls.filter((call) => /Gemm|Matmul$/.test(call.name));

    beforeEach(async () => {
      standIn = standInFor(await importBackend(name));
      gpu = await createContext({ backend: standIn.backend });
      np = await createArrays({ device: gpu });
    });

    afterEach(async () => {
      vi.restoreAllMocks();
      np.dispose();
      await vi.waitFor(() => expect(gpu.pool.statistics().liveBytes).toBe(0));
      await gpu[Symbol.asyncDispose]();
    });

    test('each product is one call of cuBLAS, whatever its operands are views of', () =>
      np.scope(async () => {
        const [a, b, stack] = [ones([5, 5]), ones([5, 5]), ones([3, 5, 5])];
        const results = [
          a.matmul(b),
          a.matmul(b.T),
          a.T.matmul(b).add(1),
          stack.matmul(a),
          a.matmul(stack.mT),
          ones([2, 1, 5, 5]).matmul(stack),
          stack.slice(1).matmul(a.slice(':', 2)),
          ones([3, 5], 'f16').matmul(ones([5, 7], 'f16')),
          ones([3, 5], 'f64').matmul(a),
        ];
        await np.evaluate(results);
        await gpu.synchronize();
        expect(products()).toHaveLength(results.length);
      }));

    test('empty arrays run', () =>
      np.scope(() => {
        const none = ones([0, 3]).add(1);
        return np.evaluate(
          np.sort(none, { axis: 0 }).sum({ axis: 0 }),
          np.cumulativeSum(none, { axis: 0 }).sum(),
          np.concat([none, ones([1, 3])]).add(1),
          none.T.matmul(none),
          np.searchsorted(none.ravel(), ones([3])),
        );
      }));

    test.each([64, 1024])('a jit function on %i² values is replayed as a graph', (size) =>
      np.scope(async () => {
        const launch = vi.spyOn(Graph.prototype, 'launch');
        // The fake driver knows only a page at any address, so a larger array could not be wrapped.
        vi.spyOn(gpu, 'wrap').mockImplementation(({ dtype, length }) => gpu.alloc(dtype, length));
        const step = np.jit((u, w) => u.matmul(w).add(1).matmul(w).add(1).matmul(w.T));
        const w = ones([size, size]);
        let u = ones([size, size]);
        for (let done = 0; done < 20; done++) {
          using last = u;
          u = step(last, w);
          await np.evaluate(u);
        }
        expect(launch.mock.calls.length).toBeGreaterThan(10);
      }),
    );

    test('an evaluation that runs out of memory frees what it took, and can be repeated', () =>
      np.scope(async () => {
        const step = np.jit((u) => u.add(1));
        let u = ones([2 ** 20]);
        for (let done = 0; done < 30; done++) u = step(u);
        const { liveBytes } = gpu.pool.statistics();
        const limit = gpu.pool.limitBytes;
        gpu.pool.limitBytes = liveBytes + 1.5 * 2 ** 22;
        await expect(np.evaluate(u)).rejects.toMatchObject({ name: 'OutOfMemoryError' });
        expect(gpu.pool.statistics().liveBytes).toBe(liveBytes);
        gpu.pool.limitBytes = limit;
        await np.evaluate(u);
      }));

    test.each([0, 1, 3, 30])('disposal after %i turns of a long evaluation rejects it', (turns) =>
      expect(
        np.scope(async () => {
          const step = np.jit((u) => u.add(1));
          let u = ones([2048]);
          for (let done = 0; done < 20_000; done++) u = step(u);
          const evaluation = np.evaluate(u);
          for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
          np.dispose();
          await evaluation;
        }),
      ).rejects.toMatchObject({ code: 'DISPOSED' }),
    );
  },
);
