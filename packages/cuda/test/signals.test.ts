import { runScript } from '@warpline/testkit';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { SAXPY } from './support.ts';

const urlOf = (source) => `data:text/javascript,${encodeURIComponent(source)}`;

const SLOW = `#include <cuda_fp16.h>\n${SAXPY}`;

/** Declares a `backend` that runs `statement` as soon as the first compile is under way. */
const announcing = (name: string, statement: string) => `
  import { resolveBackend } from '${import.meta.resolve('@warpline/cuda/raw')}';
  const real = await resolveBackend('${name}');
  // Starts the background thread, so that a compile begins as soon as it is handed over.
  await real.run([]);
  let isFirst = true;
  const run = (calls) => {
    const running = real.run(calls);
    if (isFirst) setTimeout(() => ${statement}, 5);
    isFirst = false;
    return running;
  };
  const backend = { ...real, run };`;

describeBackends('during the first compile', [needs.nvrtc], (backend) => {
  const compiling = (before: string, statement: string) =>
    runScript(
      `import { compile } from '@warpline/cuda';
       ${before}
       ${announcing(backend, statement)}
       await compile(${JSON.stringify(SLOW)}, { arch: 'sm_90', backend, cache: false });
       console.log('compiled');
       process.exit();`,
      { cwd: import.meta.dirname },
    );

  test.each(['SIGINT', 'SIGTERM'])('%s ends the process as usual', async (signal) => {
    expect(await compiling('', `process.kill(process.pid, '${signal}')`)).toEqual({
      status: signal,
      stdout: '',
      stderr: '',
    });
  });

  test.each(['SIGINT', 'SIGTERM'])('a listener for %s runs, whenever it comes', async (signal) => {
    const listen = `
      process.on('${signal}', () => {}).once('${signal}', () => console.log('heard'));
      const signal = () => process.kill(process.pid, '${signal}');`;
    expect(await compiling(listen, 'setInterval(signal, 1)')).toEqual({
      status: 0,
      stdout: 'heard\ncompiled\n',
      stderr: '',
    });
  });
});

describeBackends('after the first compile', [needs.nvrtc], (backend) => {
  const signalled = (signal: string, before = '') =>
    runScript(
      `import { compile } from '@warpline/cuda';
       ${before}
       await compile(${JSON.stringify(SAXPY)}, { arch: 'sm_90', backend: '${backend}', cache: false });
       const timer = setTimeout(() => {}, 20_000);
       process.kill(process.pid, '${signal}');`,
      { cwd: import.meta.dirname },
    );

  test.concurrent.each(['SIGINT', 'SIGTERM'])('%s ends the process', async (signal) => {
    expect(await signalled(signal)).toEqual({ status: signal, stdout: '', stderr: '' });
  });

  test.concurrent('SIGTERM ends the process, though a Worker was terminated within that compile', async () => {
    const inWorker = `
      import { parentPort } from 'node:worker_threads';
      import { compile } from '${import.meta.resolve('@warpline/cuda')}';
      ${announcing(backend, 'parentPort.postMessage(0)')}
      await compile(${JSON.stringify(SLOW)}, { arch: 'sm_90', backend, cache: false });`;
    const terminate = `
      await (await import('@warpline/cuda/raw')).resolveBackend('${backend}');
      import { once } from 'node:events';
      import { Worker } from 'node:worker_threads';
      const worker = new Worker(new URL(${JSON.stringify(urlOf(inWorker))}), { execArgv: [] });
      await once(worker, 'message');
      await worker.terminate();`;
    expect(await signalled('SIGTERM', terminate)).toEqual({
      status: 'SIGTERM',
      stdout: '',
      stderr: '',
    });
  });

  test.concurrent('a Worker makes no compile on its own thread, where it would block', async () => {
    const inWorker = `
      import { compile } from '${import.meta.resolve('@warpline/cuda')}';
      import { rawNvrtc, resolveBackend } from '${import.meta.resolve('@warpline/cuda/raw')}';
      const real = await resolveBackend('${backend}');
      const slow = rawNvrtc(real).nvrtcCompileProgram.prepare(0n, 0, null).address;
      const refuse = () => { throw new Error('It compiled on its own thread'); };
      const bind = (address, signature) => (address === slow ? refuse : real.bind(address, signature));
      await compile('', { arch: 'sm_90', backend: { ...real, bind }, cache: false });`;
    const outcome = await runScript(
      `import { Worker } from 'node:worker_threads';
      import { compile } from '@warpline/cuda';
      await compile('', { arch: 'sm_90', backend: '${backend}', cache: false });
      new Worker(new URL(${JSON.stringify(urlOf(inWorker))}), { execArgv: [] });`,
      { cwd: import.meta.dirname },
    );
    expect(outcome).toEqual({ status: 0, stdout: '', stderr: '' });
  });

  test.concurrent("a program's own listener is called", async () => {
    const listen = `process.on('SIGTERM', () => { console.log('heard'); clearTimeout(timer); });`;
    expect(await signalled('SIGTERM', listen)).toEqual({
      status: 0,
      stdout: 'heard\n',
      stderr: '',
    });
  });
});
