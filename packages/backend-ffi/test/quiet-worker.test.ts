import { runNode } from '@warpline/testkit';
import { expect, test } from 'vitest';

const MODULE = new URL('../dist/start-worker.js', import.meta.url);

test('a Worker that prints does not keep the process alive', async () => {
  const program = `data:text/javascript,console.error('said'); console.log('said');
    (await import('node:worker_threads')).parentPort.on('message', () => {}).postMessage(0);`;
  const script = `
    import { startWorker } from '${MODULE}';
    const worker = startWorker(new URL(${JSON.stringify(program)}));
    worker.once('message', () => setTimeout(() => worker.unref(), 100));
    setTimeout(() => process.exit(3), 10_000).unref();`;
  const outcome = await runNode(['--input-type=module', '-e', script]);
  expect(outcome).toEqual({ status: 0, stdout: '', stderr: '' });
});
