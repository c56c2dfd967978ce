import { runScript } from '@warpline/testkit';
import { KERNELS } from './fixture.ts';

/** The start of a module that has `gpu`, `module`, `saxpy`, `hold` and `turn`. */
export const preamble = (backend) => `
  import assert from 'node:assert/strict';
  import { createContext } from '@warpline/cuda';
  const gpu = await createContext({ backend: '${backend}' });
  const module = await gpu.compile(${JSON.stringify(KERNELS)});
  const saxpy = (a, x, y, stream) =>
    module.kernel('saxpy').launch({ threads: y.length, stream }, y.length, a, x, y);
  const turn = () => new Promise(setImmediate);
  function hold(stream) {
    const flags = gpu.pinned('i32', 2);
    const wrapped = gpu.wrap({ address: gpu.backend.addressOf(flags), dtype: 'i32', length: 2 });
    module.kernel('hold').launch({ threads: 1, stream }, wrapped);
    (globalThis.held ??= []).push(flags);
    return () => flags.fill(1, 0, 1);
  }
`;

export const inChild = (backend, body, env = {}) =>
  runScript(preamble(backend) + body, { cwd: import.meta.dirname, env });

export const printing = (stdout) => ({ status: 0, stdout, stderr: '' });

/** The source of a function that starts a Worker with the preamble and `body`. */
export const starter = (backend, body) => `((workerData) => new Worker(
  new URL('data:text/javascript,' + encodeURIComponent(${JSON.stringify(
    `import { parentPort, workerData } from 'node:worker_threads'; ${preamble(backend)} ${body}`,
  )}.replace('@warpline/cuda', import.meta.resolve('@warpline/cuda')))),
  { workerData, execArgv: [] },
))`;

/** What `starter` and its caller need. */
export const IMPORTS = `import { once } from 'node:events'; import { Worker } from 'node:worker_threads';`;
