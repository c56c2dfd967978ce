import { runScript } from '@warpline/testkit';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { SAXPY } from './support.ts';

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
      const source = ${JSON.stringify(`data:text/javascript,${encodeURIComponent(inWorker)}`)};
      const worker = new Worker(new URL(source), { execArgv: [] });
      while (handler() === own);
      await worker.terminate();`;
    expect(await signalled('SIGTERM', terminate)).toEqual({
      status: 'SIGTERM',
      stdout: '',
      stderr: '',
    });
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
