import { runScript } from '@warpline/testkit';
import { expect, test } from 'vitest';

const select = (choice) => `
  const { selectBackend } = await import('${import.meta.resolve('@warpline/core/internal')}');
  const ffi = () => import('${new URL('../dist/index.js', import.meta.url)}');
  const backend = await selectBackend(${choice}, { napi: () => Promise.reject(new Error()), ffi });`;

const REFUSED = /parent has loaded it first/;
const starting = (body) => `const { Worker } = await import('node:worker_threads');
  new Worker(${JSON.stringify(`(async () => { ${body} })()`)}, { eval: true, execArgv: [] });`;
const reporting = (choice) =>
  `try { ${select(choice)} console.log(backend.name); } catch (error) { console.log(error.message); }`;

test.each([
  ['is refused where a termination could crash', starting(reporting()), REFUSED],
  ['is refused there though it is named', starting(reporting("'ffi'")), REFUSED],
  ['is the default once the parent has loaded it', select() + starting(reporting()), /^ffi\n$/],
  ['is refused if only a grandparent has', select() + starting(starting(reporting())), REFUSED],
  ['loads if each ancestor has', select() + starting(select() + starting(reporting())), /^ffi\n$/],
])('in a Worker without the addon, FFI %s', async (_, script, expected) => {
  const { status, stdout } = await runScript(`delete process.env.WARPLINE_BACKEND; ${script}`);
  expect([status, stdout]).toEqual([0, expect.stringMatching(expected)]);
});
