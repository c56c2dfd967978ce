import { expect, test } from 'vitest';
import { runScript } from '../child.ts';
import { buildFixture } from '../native-fixtures.ts';
import type { BackendName } from '../requirements.ts';

/** How a backend's threads behave when a process or a Worker ends. */
export function testExit(name: BackendName): void {
  const entry = new URL(`../../../backend-${name}/dist/index.js`, import.meta.url);
  const load = `const backend = (await import(${JSON.stringify(entry)})).loadBackend();`;
  const setUp = (): string => `${load}
    const address = backend.open(${JSON.stringify(buildFixture('abi.c', 'libabi.so'))}).symbol('usleep');
    const sleep = (args) => backend.run([{ address, signature: { parameters: ['u32'], result: 'i32' }, args }]);`;

  test('importing loads nothing native', async () => {
    const { stdout } = await runScript(`
      await import(${JSON.stringify(entry)});
      console.log(process.report.getReport().sharedObjects.filter((path) => path.endsWith('.node')).length);`);
    expect(stdout).toBe('0\n');
  });

  test('a pending call keeps Node alive, and an idle thread does not', async () => {
    const outcome = await runScript(`${setUp()} sleep([100000]).then(() => console.log('woke'));`);
    expect(outcome).toEqual({ status: 0, stdout: 'woke\n', stderr: '' });
  });

  test('process.exit during a call gives its code', async () => {
    const script = `${setUp()} await sleep([1]); sleep([200000]); setTimeout(() => process.exit(7), 20);`;
    expect(await runScript(script)).toEqual({ status: 7, stdout: '', stderr: '' });
  });

  test('the process can end while Workers bind functions', async () => {
    const body = `(async () => { ${setUp()}
      (await import('node:worker_threads')).parentPort.postMessage('started');
      for (let at = address; ; at++) backend.bind(at, { parameters: ['u32'], result: 'i32' }); })()`;
    const script = `${setUp()}
      const { Worker } = await import('node:worker_threads');
      let started = 0;
      for (let count = 0; count < 3; count++) {
        new Worker(${JSON.stringify(body)}, { eval: true, execArgv: [] })
          .on('message', () => ++started === 3 && process.exit(7));
      }`;
    for (let round = 0; round < 3; round++) {
      expect(await runScript(script)).toEqual({ status: 7, stdout: '', stderr: '' });
    }
  });

  test('a Worker whose libraries are open can be terminated at any moment', {
    tags: 'long',
  }, async () => {
    const body = `(async () => { ${setUp()}
      const abs = backend.open(${JSON.stringify(buildFixture('abi.c', 'libabi.so'))}).symbol('abs');
      const { bindInterface } = await import(${JSON.stringify(new URL('../../../core/dist/raw.js', import.meta.url))});
      const names = Array.from({ length: 1000 }, (_, index) => 'f' + index);
      const shapeOf = (index) => [...index.toString(2)].map((bit) => (bit === '1' ? 'i32' : 'f64'));
      const table = Object.fromEntries(names.map((name, index) => [name, { parameters: shapeOf(index), result: 'i32' }]));
      const functions = bindInterface({ backend, name: 'The fixture', path: '', symbol: () => abs }, table);
      const [from, to] = [new Uint8Array(128), new Uint8Array(128)];
      const copy = () => backend.copy(backend.addressOf(to), backend.addressOf(from), 128, false);
      copy();
      (await import('node:worker_threads')).parentPort.postMessage('started');
      for (let round = 0; ; round++) {
        const name = names[round % names.length];
        functions[name](...table[name].parameters.map(() => 0));
        copy();
      } })()`;
    const outcome = await runScript(`${load}
      import { once } from 'node:events';
      import { Worker } from 'node:worker_threads';
      for (let round = 0; round < 20; round++) {
        const worker = new Worker(${JSON.stringify(body)}, { eval: true, execArgv: [] });
        await once(worker, 'message');
        await worker.terminate();
      }`);
    expect(outcome).toEqual({ status: 0, stdout: '', stderr: '' });
  });

  test('many threads at once print no warning, and let the process end', async () => {
    const outcome = await runScript(`${setUp()}
      process.stdout.setMaxListeners(2);
      const abs = backend.open(${JSON.stringify(buildFixture('abi.c', 'libabi.so'))}).symbol('abs');
      const call = { address: abs, signature: { parameters: ['i32'], result: 'i32' }, args: [-1] };
      console.log(\`\${await Promise.all([0, 1, 2, 3].map(() => backend.run([call])))}\`);`);
    expect(outcome).toEqual({ status: 0, stdout: '1,1,1,1\n', stderr: '' });
  });

  test('a Worker can be terminated while other threads copy for it', async () => {
    const body = `(async () => { ${setUp()}
      globalThis.arrays = [new Uint8Array(2 ** 26), new Uint8Array(2 ** 26)];
      backend.startCopy(...arrays.map(backend.addressOf), 2 ** 26, 'long download');
      (await import('node:worker_threads')).parentPort.postMessage('started');
      for (;;); })()`;
    const outcome = await runScript(`${load}
      import { once } from 'node:events';
      import { Worker } from 'node:worker_threads';
      for (let round = 0; round < 3; round++) {
        const worker = new Worker(${JSON.stringify(body)}, { eval: true, execArgv: [] });
        await once(worker, 'message');
        await worker.terminate();
      }`);
    expect(outcome).toEqual({ status: 0, stdout: '', stderr: '' });
  });

  test.each([
    ['binds functions', 'started(); for (let at = address; ; at++) backend.bind(at, signature);'],
    [
      'passes structs',
      'started(); for (const pass = backend.bind(address, byValue); ; ) pass(zeros);',
    ],
    [
      'binds functions on a background thread',
      `const signatures = Array.from({ length: 2000 }, (_, index) => shapeOf(index));
       await backend.run([]);
       backend.run(signatures.map((signature) => ({ address, signature, args: signature.parameters.map(() => 0) })));
       started();`,
    ],
  ])('a thread that uses the backend can terminate a Worker that %s', async (_, work) => {
    const body = `(async () => { ${load}
      const address = backend.open('libc.so.6').symbol('abs');
      const signature = { parameters: ['i32'], result: 'i32' };
      const [byValue, zeros] = [{ parameters: [{ struct: ['i32', 'i32'] }], result: 'i32' }, new Int32Array(2)];
      const shapeOf = (index) => ({ parameters: [...index.toString(2)].map((bit) => (bit === '1' ? 'i32' : 'f64')), result: 'i32' });
      const started = () => require('node:worker_threads').parentPort.postMessage('started');
      ${work} })()`;
    const outcome = await runScript(`${load}
      import { once } from 'node:events';
      import { setTimeout } from 'node:timers/promises';
      import { Worker } from 'node:worker_threads';
      for (let round = 0; round < 8; round++) {
        const worker = new Worker(${JSON.stringify(body)}, { eval: true, execArgv: [] });
        await once(worker, 'message');
        await setTimeout(5 * round);
        await worker.terminate();
      }`);
    expect(outcome).toEqual({ status: 0, stdout: '', stderr: '' });
  });

  test('a Worker can be terminated while a library loads', async () => {
    const path = JSON.stringify(buildFixture('slow-load.c', 'libslowload.so'));
    const body = `import(${JSON.stringify(entry)}).then(({ loadBackend }) => loadBackend().open(${path}))`;
    const outcome = await runScript(`${load}
      import { Worker } from 'node:worker_threads';
      process.chdir('/proc');
      process.once('SIGUSR2', () => {
        worker.terminate().then(() => console.log('ended'));
        process.chdir('/');
      });
      const worker = new Worker(${JSON.stringify(body)}, { eval: true, execArgv: [] });`);
    expect(outcome).toEqual({ status: 0, stdout: 'ended\n', stderr: '' });
  });

  test('a Worker can be terminated during a call', async () => {
    const body = `(async () => { ${setUp()} await sleep([1]); sleep([200000]);
      (await import('node:worker_threads')).parentPort.postMessage('started'); })()`;
    const outcome = await runScript(`${load}
      import { Worker } from 'node:worker_threads';
      const worker = new Worker(${JSON.stringify(body)}, { eval: true });
      worker.on('message', () => worker.terminate().then(() => console.log('ended')));`);
    expect(outcome).toEqual({ status: 0, stdout: 'ended\n', stderr: '' });
  });
}
