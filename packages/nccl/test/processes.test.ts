// How a process with a communicator ends, on the fake driver and a fake NCCL.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { hasCCompiler, runScript } from '@warpline/testkit';
import { describeBackends, describeWith, needs } from '@warpline/testkit/vitest';
import { afterAll, expect, test, vi } from 'vitest';
import { buildFakes, controls, peers } from './fake-nccl.ts';

const folder = hasCCompiler() ? buildFakes() : '';
const library = join(folder, 'libcuda.so.1');
vi.stubEnv('WARPLINE_LIBRARY_PATH', folder);
afterAll(() => rmSync(folder, { recursive: true, force: true }));

/** Runs `body` in a process that has joined, and says at its end what became of the communicator. */
const runJoined = (backend: string, body: string, env = {}) =>
  runScript(
    `import { createContext } from '@warpline/cuda';
     import { bindInterface, openLibrary } from '@warpline/cuda/raw';
     import { createCommunicator, createUniqueId } from '@warpline/nccl';
     const gpu = await createContext();
     const fakes = openLibrary(gpu.backend, 'Fakes', [${JSON.stringify(library)}]);
     const fake = bindInterface(fakes, ${JSON.stringify(controls)});
     const peers = ${JSON.stringify(peers)};
     const x = gpu.zeros('u32', 4);
     let comm = await createCommunicator(gpu, { rank: 0, size: 2, id: createUniqueId() });
     process.on('exit', () => console.log(fake.fakeOpenCommunicators(), 'open,', fake.fakeAborts(), 'aborted'));
     ${body}`,
    { cwd: new URL('.', import.meta.url), env: { WARPLINE_BACKEND: backend, ...env } },
  );

describeBackends('the end of a process', [needs.compiler], (backend) => {
  const stuck = 'fake.fakeSetPeers(peers.silent); comm.allReduce(x, x);';
  const later = (behaviour: string) =>
    `setTimeout(() => fake.fakeSetPeers(peers.${behaviour}), 100).unref();`;

  test.concurrent.each([
    ['waits for what is in flight', stuck + later('answering'), 0, 0, /^$/],
    ['warns of what is lost', stuck + later('dead'), 0, 1, /An operation was lost/],
    [
      'refuses later use',
      `process.on('exit', () => { try { comm.broadcast(x); } catch (error) { console.error(error.message); } });`,
      0,
      0,
      /is exiting/,
    ],
    ['by process.exit aborts it', `${stuck} process.exit(0);`, 0, 1, /^$/],
    ['by an exception aborts it', `${stuck} throw new Error('Oops');`, 1, 1, /Oops/],
  ])('%s', async (_, body, status, aborts, stderr) => {
    expect(await runJoined(backend, body)).toEqual({
      status,
      stdout: `0 open, ${aborts} aborted\n`,
      stderr: expect.stringMatching(stderr),
    });
  });
});

describeBackends('the end of a Worker', [needs.compiler], (backend) => {
  const inWorker = (body: string) => `
    import { parentPort } from 'node:worker_threads';
    import { createContext } from '${import.meta.resolve('@warpline/cuda')}';
    import { createCommunicator, createUniqueId } from '${import.meta.resolve('@warpline/nccl')}';
    const gpu = await createContext();
    const x = gpu.zeros('u32', 4);
    const comm = await createCommunicator(gpu, { rank: 0, size: 2, id: createUniqueId() });
    ${body}
    parentPort.postMessage(0);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);`;

  test.concurrent.each([
    ['aborts an idle communicator', '', 1],
    ['aborts one that is stuck', 'comm.allReduce(x, x);', 1],
    ['leaves one that it has closed', 'await comm[Symbol.asyncDispose]();', 0],
    [
      'leaves one that was closed while it did not look',
      'comm.dispose(); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3000);',
      0,
    ],
  ])('%s', async (_, body, aborts) => {
    const source = `data:text/javascript,${encodeURIComponent(inWorker(body))}`;
    const outcome = await runJoined(
      backend,
      `const { Worker } = await import('node:worker_threads');
       const { once } = await import('node:events');
       const before = fake.fakeLiveObjects();
       fake.fakeSetPeers(peers.silent);
       const worker = new Worker(new URL(${JSON.stringify(source)}), { execArgv: [] });
       await once(worker, 'message');
       await worker.terminate();
       for (let tries = 0; tries < 500 && fake.fakeLiveObjects() > before; tries++) {
         gpu.pool.trim();
         await new Promise((resolve) => setTimeout(resolve, 10));
       }
       console.log(fake.fakeLiveObjects() - before, 'left');`,
    );
    expect(outcome).toEqual({
      status: 0,
      stdout: `0 left\n0 open, ${aborts} aborted\n`,
      stderr: '',
    });
  });
});

describeWith('in a process of its own', [needs.compiler], () => {
  test.concurrent.each([
    ['throws a long message', `() => { throw new Error('\\x01'.repeat(10_000)); }`, '\x01\x01'],
    ['gives no status', '(nccl, handle) => handle', 'The status that operation returns must be'],
  ])('a raw operation that %s fails the communicator, and nothing hangs', async (_, raw, text) => {
    const body = `try { comm.enqueueRaw(${raw}, { arrays: [] }); } catch {}
      console.error(comm.failure?.message);`;
    expect(await runJoined('ffi', body)).toEqual({
      status: 0,
      stdout: '0 open, 1 aborted\n',
      stderr: expect.stringContaining(text),
    });
  });

  test.concurrent('an NCCL that never lets go does not keep the process', async () => {
    const body = `fake.fakeSetPeers(peers.neverLeaving); throw new Error('Oops');`;
    expect(await runJoined('ffi', body)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/Error: Oops.*NCCL did not shut down/s),
    });
  });

  test.concurrent('a forgotten communicator is closed after garbage collection', async () => {
    const body = `comm = undefined;
      while (fake.fakeOpenCommunicators() > 0) await new Promise((go) => setTimeout(go, 5, gc()));`;
    expect(await runJoined('ffi', body, { NODE_OPTIONS: '--expose-gc' })).toMatchObject({
      status: 0,
      stdout: '0 open, 0 aborted\n',
    });
  });

  test.concurrent('an old NCCL is refused', async () => {
    expect(await runJoined('ffi', '', { FAKE_NCCL_VERSION: '22203' })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('NCCL is version 2.22.3, and 2.23.0 or newer is needed'),
    });
  });
});
