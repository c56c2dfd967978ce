import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { assertCleanExits, endings, exitRepeats } from '@warpline/testkit/safety';
import { onTestFinished, test } from 'vitest';
import { cwd, expectToPass, preludeFor } from './child.ts';
import { type Bench, describeEngines, isOnGpu } from './modes.ts';

/** Defines `startWorker`, which resolves when `body`, run after the prelude, has posted. */
const workersFor = (bench: Bench): string => `
  const { Worker } = await import('node:worker_threads');
  const { once } = await import('node:events');
  async function startWorker(body) {
    const head = "const { parentPort } = await import('node:worker_threads');" + ${JSON.stringify(preludeFor(bench))};
    const worker = new Worker(new URL('data:text/javascript,' + encodeURIComponent(head + body)), { execArgv: [] });
    const [message] = await once(worker, 'message');
    return { worker, message };
  }`;

const IN_FLIGHT = `
  const [memory, large] = [device.zeros('u32', 4), device.zeros('u8', 5 * 2 ** 20)];
  const side = device.createStream();
  device.buildKernel({ source: CHURN });
  device.withStream(side, () => void churn.runAsync(2 * LONG, 1, memory));
  side.dispose();
  memory.read();
  large.write(new Uint8Array(large.length));
  large.copyTo(new Uint8Array(large.length), { async: true });`;

describeEngines('Threads and exit', (bench) => {
  test('four Workers compute at once, and one is terminated in the middle of a kernel', async () => {
    const cannotWrap = bench.mode === 'CUDA' || (bench.onGpu && bench.engine === 'libocca');
    const inPlace = cannotWrap ? 'device.from' : 'device.wrap';
    await expectToPass(
      bench,
      `${workersFor(bench)}
      const victim = startWorker(\`
        const memories = [device.alloc('u32', 2 ** 24, { host: true }), ${inPlace}(new Uint32Array(2 ** 24))];
        await churn.runAsync(1, 1, memories[0]);
        parentPort.postMessage('started');
        for (;;) await Promise.all(memories.flatMap((each) => [churn.runAsync(5 * LONG, 1, each), each.read({ length: 2 ** 21 })]));
      \`).then(async ({ worker }) => {
        await sleep(10);
        await worker.terminate();
      });
      const others = await Promise.all([1, 2, 3].map((add) => startWorker(\`
        const memory = device.zeros('u32', 4);
        for (let turn = 0; turn < 2; turn++) await churn.runAsync(LONG, \${add}, memory);
        parentPort.postMessage((await memory.read())[0]);
      \`)));
      await victim;
      assert.deepEqual(others.map(({ message }) => message), [1, 2, 3].map((add) => churned(0, [2 * LONG, add])));
      const memory = device.zeros('u32', 4);
      await churn.runAsync(5 * LONG, 1, memory);
      assert.equal(memory.readSync()[0], churned(0, [5 * LONG, 1]));`,
    );
  });

  test.runIf(bench.mode === 'CUDA' && bench.engine === 'builtin')(
    'a Worker is refused a wrapped array',
    async () => {
      await expectToPass(
        bench,
        `${workersFor(bench)}
      const { message } = await startWorker(
        'try { device.wrap(new Uint32Array(4)); parentPort.postMessage(0); } catch (error) { parentPort.postMessage(error.code); }',
      );
      assert.equal(message, 'UNSUPPORTED');`,
      );
    },
  );

  test.runIf(bench.mode === 'OpenCL' && bench.engine === 'builtin')(
    'a Worker sees its own changes to a wrapped array, and those of kernels',
    async () => {
      await expectToPass(
        bench,
        `${workersFor(bench)}
      const { message } = await startWorker(\`
        const array = Uint32Array.of(1, 2, 3, 4, 5);
        const wrapped = device.wrap(array);
        await churn.runAsync(1, 1, wrapped.view(1));
        array[4] = 9;
        wrapped.copyFrom(wrapped, { sourceOffset: 4, async: false });
        parentPort.postMessage([...array]);
      \`);
      assert.deepEqual(message, [9, ...[2, 3, 4].map((value) => churned(value, [1, 1])), 9]);`,
      );
    },
  );

  test('what a terminated Worker held is freed by the next, but not what it gave away', async ({
    skip,
  }) => {
    if (isOnGpu(bench)) skip("it measures the host's memory");
    await expectToPass(
      bench,
      `${workersFor(bench)}
      const size = 2 ** 27;
      const { worker, message: address } = await startWorker(\`
        globalThis.held = device.alloc('u8', \${size});
        held.fill(1);
        const given = device.alloc('u8', 2 ** 26);
        given.view(0, 4).fill(2);
        await device.finish();
        parentPort.postMessage(given.detach().address);
        setInterval(() => {}, 1000);
      \`);
      await worker.terminate();
      const before = process.memoryUsage.rss();
      await (await startWorker('parentPort.postMessage(0);')).worker.terminate();
      assert.ok(process.memoryUsage.rss() < before - size / 2);
      // A cl_mem belongs to its own context.
      if (device.mode !== 'OpenCL')
        assert.deepEqual([...device.wrap({ address, dtype: 'u8', length: 4 }).readSync()], [2, 2, 2, 2]);`,
    );
  });

  test.runIf(bench.mode === 'Serial')(
    "a terminated Worker's compiler is reaped by the next, and its folder is deleted",
    async () => {
      const folder = mkdtempSync(join(tmpdir(), 'warpline-test-'));
      onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
      await expectToPass(
        bench,
        `${workersFor(bench)}
      const { existsSync, readdirSync } = await import('node:fs');
      const { worker, message: pid } = await startWorker(\`
        const { subscribe } = await import('node:diagnostics_channel');
        const spawned = new Promise((resolve) => subscribe('child_process', resolve));
        device.buildKernel({ source: CHURN.replace('{', '{ const int unused = \${Date.now() % 1e9};') });
        parentPort.postMessage((await spawned).process.pid);
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
      \`);
      await worker.terminate();
      const left = () => [existsSync('/proc/' + pid), readdirSync(process.env.TMPDIR).length];
      assert.deepEqual(left(), [true, 1]);
      await (await startWorker('parentPort.postMessage(0);')).worker.terminate();
      assert.deepEqual(left(), [false, 0]);`,
        { TMPDIR: folder },
      );
    },
  );

  test.runIf(bench.mode === 'OpenCL' && bench.engine === 'builtin')(
    'Workers that are terminated at random moments leave no OpenCL object',
    async ({ skip }) => {
      if (isOnGpu(bench)) skip("it needs PoCL, where each object counts as a context's reference");
      await expectToPass(
        bench,
        `${workersFor(bench)}
      const CL = await import('@warpline/occa/raw');
      const cl = CL.rawOpenCl(device.backend);
      const word = (ask) => {
        const out = new BigUint64Array(1);
        assert.equal(ask(8, out, null), 0);
        return out[0];
      };
      const contexts = [];
      for (let round = 0; round < 12; round++) {
        const { worker, message } = await startWorker(\`
          const kept = device.zeros('u8', 2 ** 22);
          for (let turn = 0; ; turn++) {
            if (turn === 2) parentPort.postMessage(kept.handle);
            if (\${round % 2}) await kept.read();
            else for (const each of [device.alloc('u8', 9), device.createStream(), device.tagStream()]) each.dispose();
          }
        \`);
        contexts.push(word((...rest) => cl.clGetMemObjectInfo(message, CL.CL_MEM_CONTEXT, ...rest)));
        cl.clRetainContext(contexts[round]);
        await sleep(5 * Math.random());
        await worker.terminate();
      }
      await (await startWorker('parentPort.postMessage(0);')).worker.terminate();
      const references = () => contexts.map((context) =>
        word((...rest) => cl.clGetContextInfo(context, CL.CL_CONTEXT_REFERENCE_COUNT, ...rest)));
      for (let tries = 0; tries < 200 && references().some((count) => count > 1); tries++) await sleep(10);
      assert.deepEqual(references(), contexts.map(() => 1n));`,
      );
    },
  );

  test('every way to exit with work in flight gives the right status', {
    timeout: 900_000,
  }, async () => {
    const setUp = preludeFor(bench) + IN_FLIGHT;
    // In CI the many modes and engines are repetition enough.
    const repeats = isOnGpu(bench) || process.env.WARPLINE_TEST_EXITS ? exitRepeats : 1;
    await Promise.all(endings.map((ending) => assertCleanExits(setUp, ending, { cwd, repeats })));
  });
});
