import { runScript } from '@warpline/testkit';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { SAXPY } from './support.ts';

const urlOf = (source) => `data:text/javascript,${encodeURIComponent(source)}`;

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
      import { compile } from '${import.meta.resolve('@warpline/cuda')}';
      await compile('', { arch: 'sm_90', backend: '${backend}', cache: false });`;
    const terminate = `
      import { Worker } from 'node:worker_threads';
      import { resolveBackend } from '@warpline/cuda/raw';
      const backend = await resolveBackend('${backend}');
      const signature = { parameters: ['i32', 'pointer', 'pointer'], result: 'i32' };
      const sigaction = backend.bind(backend.open('libc.so.6').symbol('sigaction'), signature);
      const action = new BigUint64Array(19);
      const handler = () => (sigaction(15, null, action), action[0]);
      const own = handler();
      const source = ${JSON.stringify(urlOf(inWorker))};
      const worker = new Worker(new URL(source), { execArgv: [] });
      const deadline = Date.now() + 30_000;
      while (handler() === own) if (Date.now() > deadline) throw new Error('No compile began');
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
