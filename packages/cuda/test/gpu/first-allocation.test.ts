import { runScript } from '@warpline/testkit';
import { expect, test } from 'vitest';
import { describeOnGpu } from './fixture.ts';

describeOnGpu("a process's first allocation", ({ backend }) => {
  test('is made in the background, and leaves nothing behind', async () => {
    const script = `import { createContext } from '@warpline/cuda';
      import { CUmemPool_attribute, rawDriver } from '@warpline/cuda/raw';
      const first = await createContext({ backend: '${backend}' });
      const gpu = await createContext({ backend: '${backend}' });
      // The end of a context waits for it.
      await first[Symbol.asyncDispose]();
      const raw = rawDriver(gpu.backend);
      const [pool, value] = [new BigUint64Array(1), new BigUint64Array(1)];
      raw.cuCtxSetCurrent(gpu.handle);
      raw.cuDeviceGetDefaultMemPool(pool, gpu.device.handle);
      const figure = (name) => {
        const status = raw.cuMemPoolGetAttribute(pool[0], CUmemPool_attribute['CU_MEMPOOL_ATTR_' + name], value);
        return status === 0 ? Number(value[0]) : NaN;
      };
      console.log(figure('USED_MEM_HIGH') > 0, figure('RESERVED_MEM_CURRENT'), gpu.pool.statistics().reservedBytes);`;
    const outcome = await runScript(script, { cwd: import.meta.dirname });
    expect(outcome).toEqual({ status: 0, stdout: 'true 0 0\n', stderr: '' });
  });
});
