import { buildFixture, runScript } from '@warpline/testkit';
import { expect, test } from 'vitest';

const cwd = new URL('..', import.meta.url);
const setUp = () => `
  const backend = (await import('./dist/index.js')).loadBackend();
  const library = backend.open(${JSON.stringify(buildFixture('abi.c', 'libabi.so'))});
  const call = (name, value) => backend.runOnAnyThread({
    address: library.symbol(name), signature: { parameters: ['i32'], result: 'i32' }, args: [value] });`;

test('a call on any thread needs no Worker', async () => {
  const script = `process.on('worker', () => console.log('Worker'));
    ${setUp()} console.log(await call('same_i32', 5));`;
  expect(await runScript(script, { cwd })).toEqual({ status: 0, stdout: '5\n', stderr: '' });
});

test('it has a deep stack in a program that used koffi first', async () => {
  const script = `(await import('koffi')).load(null);
    ${setUp()} console.log(await call('descend', 8192));`;
  expect(await runScript(script, { cwd })).toEqual({ status: 0, stdout: '8192\n', stderr: '' });
});

test("process.exit waits for it, so that no library's destructors run under it", async () => {
  const script = `${setUp()} console.log(Date.now());
    call('usleep', 600_000);
    setTimeout(() => process.exit(7), 200);`;
  const { status, stdout } = await runScript(script, { cwd });
  expect(status).toBe(7);
  expect(Date.now() - Number(stdout)).toBeGreaterThanOrEqual(600);
});
