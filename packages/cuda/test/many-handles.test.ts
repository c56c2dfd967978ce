import { runScript } from '@warpline/testkit';
import { describeBackends } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';

describeBackends("a Worker's cleanup list", [], (name) => {
  test('grows to hold every object, and serves the next Worker too', async () => {
    const setUp = `
      const { bindInterface, CleanupEntry, cleanUpEndedWorkers, HANDLE, openLibrary } = await import('@warpline/core/internal');
      const backend = await (await import('@warpline/cuda/raw')).resolveBackend('${name}');`;
    // Each object is a byte, which its release sets.
    const body = `(async () => { ${setUp}
      const { memset } = bindInterface(openLibrary(backend, 'libc', ['libc.so.6']), {
        memset: { result: 'i32', parameters: ['pointer', 'i32', 'u64'] },
      });
      const bytes = require('node:worker_threads').workerData;
      const [first, call] = [backend.addressOf(bytes), memset.prepare(HANDLE, 1, 1)];
      for (let at = 0; at < bytes.length; at++) {
        new CleanupEntry(backend, () => ({ stage: 'contents', call })).fill((out) => (out[0] = first + BigInt(at)));
      } })()`;
    const script = `${setUp}
      import { once } from 'node:events';
      import { Worker } from 'node:worker_threads';
      for (let round = 0; round < 2; round++) {
        const bytes = new Uint8Array(new SharedArrayBuffer(200_010));
        await once(new Worker(${JSON.stringify(body)}, { eval: true, execArgv: [], workerData: bytes }), 'exit');
        // The kernel may list a thread for a moment after it has been joined.
        while (bytes[0] === 0) cleanUpEndedWorkers(backend);
        console.log(bytes.indexOf(0));
      }`;
    const outcome = await runScript(script, { cwd: new URL('.', import.meta.url) });
    expect(outcome).toEqual({ status: 0, stdout: '-1\n-1\n', stderr: '' });
  });
});
