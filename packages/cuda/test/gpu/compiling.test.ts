import { compile, link } from '@warpline/cuda';
import { runScript } from '@warpline/testkit';
import { needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { describeOnGpu } from './fixture.ts';

const storing = (value) => `extern "C" __global__ void store(int* x) { *x = ${value}; }`;

describeOnGpu(
  'compiling and linking',
  (rig) => {
    const target = () => ({ arch: rig.gpu.device.arch, backend: rig.backend });

    async function storedBy(image) {
      using module = await rig.gpu.load(image);
      using x = rig.gpu.from(Int32Array.of(-1));
      module.kernel('store').launch({ threads: 1 }, x);
      return (await x.read())[0];
    }

    async function linkedByDriver(image) {
      using linker = rig.gpu.createLinker();
      return await linker.add(image).complete();
    }

    test('64 at once, by every route, each run their own code', async () => {
      const routes = [
        [{}, (code) => code],
        [{ relocatable: true }, linkedByDriver],
        [{ relocatable: true }, (code) => link([code], target())],
        [{ output: 'ltoir' }, (code) => code],
      ];
      const values = Array.from({ length: 64 }, (_, index) => 1000 + index);
      const stored = values.map(async (value) => {
        const [options, finish] = routes[value % routes.length];
        return storedBy(
          await finish(await compile(storing(value), { ...target(), ...options, cache: false })),
        );
      });
      expect(await Promise.all(stored)).toEqual(values);
    });

    test('a truncated or foreign cubin is refused by each route, which then works', async () => {
      const options = { ...target(), relocatable: true };
      const good = await compile(storing(7), options);
      const otherArch = rig.gpu.device.computeCapability.major === 7 ? 'sm_90' : 'sm_75';
      const foreign = await compile(storing(8), { ...options, arch: otherArch });
      for (const route of [(code) => code, linkedByDriver, (code) => link([code], target())]) {
        const attempt = async (image) => storedBy(await route(image));
        await expect(attempt(good.bytes.subarray(0, -100))).rejects.toThrow('truncated cubin');
        await expect(attempt(foreign)).rejects.toMatchObject({
          code: expect.stringMatching(/INVALID_IMAGE|LINK_FAILED/),
        });
        // More than there are threads, so that a lock left with one would hold up another.
        const again = await Promise.all(Array.from({ length: 20 }, () => attempt(good)));
        expect(again).toEqual(Array(20).fill(7));
      }
    });

    test('LTO-IR loads at every optimization level', async () => {
      const code = await compile(storing(7), { ...target(), output: 'ltoir' });
      for (const optimizationLevel of [0, 1, 2, 3, 4] as const) {
        using module = await rig.gpu.load(code, { optimizationLevel });
        expect(module.kernel('store').attribute('numRegs')).toBeGreaterThan(0);
      }
    });

    test("process.exit in the midst of the driver's links gives its code", async () => {
      const script = `
        import { compile, createContext } from '@warpline/cuda';
        const gpu = await createContext({ backend: '${rig.backend}' });
        const ptx = await compile(${JSON.stringify(storing(7))}, { arch: gpu.device.arch, output: 'ptx' });
        await Promise.race(Array.from({ length: 64 }, () => gpu.createLinker().add(ptx).complete()));
        process.exit(7);`;
      const options = { cwd: import.meta.dirname, env: { CUDA_CACHE_DISABLE: '1' } };
      expect(await runScript(script, options)).toEqual({ status: 7, stdout: '', stderr: '' });
    });
  },
  [needs.nvJitLink],
);
