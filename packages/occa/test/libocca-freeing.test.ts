/** @module-tag long */
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { describeBackends } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { inChild } from './child.ts';
import { liboccaNeedsOf } from './modes.ts';
import { scratch } from './scratch.ts';
import { storing } from './storing.ts';

const TAP = fileURLToPath(new URL('opencl-tap.c', import.meta.url));

describeBackends("libocca's OpenCL objects are all released", liboccaNeedsOf.OpenCL, (backend) => {
  const options = JSON.stringify({ engine: 'libocca', mode: 'OpenCL', backend });
  const opening = `
    const { default: assert } = await import('node:assert/strict');
    const device = await createDevice(${options});
    const kernel = await device.buildKernel({ source: ${JSON.stringify(storing('7'))} });
    const [x, pinned] = [device.zeros('i32', 2048), device.zeros('i32', 1, { host: true })];
    const [view, tag] = [x.view(1024), device.tagStream()];
    kernel.run(view);
    assert.equal(x.readSync()[1024], 7);`;
  const closing = `
    await device[Symbol.asyncDispose]();
    for (const each of [kernel, x, pinned, view, tag]) each.dispose();`;

  async function expectNoneLeft(script: string): Promise<void> {
    const LD_PRELOAD = scratch({}, { spaced: false })('tap.so');
    execFileSync('cc', ['-shared', '-fPIC', TAP, '-o', LD_PRELOAD, '-ldl']);
    const outcome = await inChild(`${script}\nprocess.env.REPORT = '1';`, { LD_PRELOAD });
    expect(outcome).toEqual({ status: 0, stdout: 'counted, 0 left\n', stderr: '' });
  }

  test('after a kernel has run on a view', () => expectNoneLeft(opening + closing));

  test('after a failed allocation', () =>
    expectNoneLeft(`${opening}
      process.env.FAIL = 'clCreateBuffer';
      assert.throws(() => device.alloc('u8', 1), { code: 'OUT_OF_MEMORY' });
      ${closing}`));

  test('after a wait that fails once, and the device goes on working', () =>
    expectNoneLeft(`${opening}
      kernel.run(x);
      process.env.FAIL = 'clFinish';
      await assert.rejects(device.finish(), { code: 'NATIVE_FAILURE' });
      delete process.env.FAIL;
      assert.equal(x.readSync()[0], 7);
      ${closing}`));

  test('when the driver fails every wait and release', () =>
    expectNoneLeft(`${opening}
      kernel.run(x);
      process.env.FAIL = 'cl';
      assert.throws(() => device.finishSync(), { code: 'NATIVE_FAILURE' });
      ${closing}`));

  test('in a Worker too, once another thread has loaded libocca', () => {
    const inWorker = `import('@warpline/occa').then(async ({ createDevice }) => {
      ${opening}
      (await import('node:worker_threads')).parentPort.postMessage('ready');
      while ((kernel.run(x), await device.finish().then(() => true, () => false)));
      ${closing}
    })`;
    return expectNoneLeft(`
      (await createDevice(${options})).dispose();
      const [{ once }, { Worker }] = [await import('node:events'), await import('node:worker_threads')];
      const worker = new Worker(${JSON.stringify(inWorker)}, { eval: true, execArgv: [] });
      await once(worker, 'message');
      process.env.FAIL = 'cl';
      await once(worker, 'exit');`);
  });
});
