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

  test.concurrent("a program's own listener is called", async () => {
    const listen = `process.on('SIGTERM', () => { console.log('heard'); clearTimeout(timer); });`;
    expect(await signalled('SIGTERM', listen)).toEqual({
      status: 0,
      stdout: 'heard\n',
      stderr: '',
    });
  });
});
