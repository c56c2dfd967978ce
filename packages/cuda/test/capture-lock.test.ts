// Which of two threads goes first. gpu/ and library-safety/ have the captures themselves.
import { runScript } from '@warpline/testkit';
import { describeBackends } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';

const linux = { missing: process.platform === 'linux' ? undefined : 'Linux' };

describeBackends('the capture lock', [linux], (backend) => {
  const setUp = `
    import { keepCaptureLocks, takeCaptureLock, withAllCaptureLocks } from '${import.meta.resolve('@warpline/core/internal')}';
    function withCaptureLock(backend, work) {
      const unlock = takeCaptureLock(backend);
      work();
      unlock();
    }
    import { resolveBackend } from '${import.meta.resolve('@warpline/cuda/raw')}';
    import { once } from 'node:events';
    import { parentPort, Worker, workerData } from 'node:worker_threads';
    const backend = await resolveBackend('${backend}');
    const [CALLED, LEFT] = [0, 1];`;

  /** Runs `body` while a Worker is inside `lock`, which it leaves `ms` after `call` was called. */
  async function whileHeld(lock, ms, body) {
    const inWorker = `${setUp}
      ${lock}(backend, () => {
        parentPort.postMessage(0);
        Atomics.wait(workerData, CALLED, 0);
        Atomics.wait(workerData, LEFT, 0, ${ms});
        Atomics.store(workerData, LEFT, 1);
      });`;
    const { status, stdout, stderr } = await runScript(`${setUp}
      const flags = new Int32Array(new SharedArrayBuffer(8));
      const source = new URL(${JSON.stringify(`data:text/javascript,${encodeURIComponent(inWorker)}`)});
      const worker = new Worker(source, { workerData: flags, execArgv: [] });
      await once(worker, 'message');
      function call(lock) {
        Atomics.store(flags, CALLED, 1);
        Atomics.notify(flags, CALLED);
        lock(backend, (isSafe) => console.log(flags[LEFT] ? 'after' : 'during', isSafe));
      }
      ${body};
      await worker.terminate();`);
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    return stdout.trim();
  }

  test('a synchronizing call waits for a capture', async () => {
    expect(await whileHeld('withCaptureLock', 200, 'call(withAllCaptureLocks)')).toBe('after true');
  });

  test('a caller that does not wait for the locks is told that it has none', async () => {
    const body = 'withAllCaptureLocks(backend, console.log, 0); call(withAllCaptureLocks)';
    expect(await whileHeld('withCaptureLock', 200, body)).toBe('false\nafter true');
  });

  test("a capture waits for its own thread's call in the background, and no longer", async () => {
    const source = `${setUp}
      const libc = backend.open('libc.so.6');
      const callOf = (name, parameters, ...args) => ({ address: libc.symbol(name), signature: { parameters, result: 'i32' }, args });
      await backend.withThread(async (run) => {
        await run([callOf('usleep', ['u32'], 1)]);
        const mark = new Int32Array(new ArrayBuffer(4));
        const running = run([callOf('usleep', ['u32'], 200_000), callOf('memset', ['pointer', 'i32', 'u64'], backend.addressOf(mark), 1, 1n)]);
        withAllCaptureLocks(backend, () => keepCaptureLocks(running, () => mark[0] !== 0));
        withCaptureLock(backend, () => console.log(mark[0]));
        await running;
      });
      withAllCaptureLocks(backend, console.log, 1);`;
    expect(await runScript(source)).toEqual({ status: 0, stdout: '1\ntrue\n', stderr: '' });
  });

  test("a thread's first capture waits for such a call, which knew nothing of it", async () => {
    expect(await whileHeld('withAllCaptureLocks', 200, 'call(withCaptureLock)')).toBe(
      'after undefined',
    );
  });

  test('captures do not wait for each other', async () => {
    expect(await whileHeld('withCaptureLock', 1500, 'call(withCaptureLock)')).toBe(
      'during undefined',
    );
  });

  test('a capture that does not end is not waited for without end', async () => {
    expect(await whileHeld('withCaptureLock', Infinity, 'call(withAllCaptureLocks)')).toBe(
      'during false',
    );
  });

  test.each(['withCaptureLock', 'withAllCaptureLocks'])(
    'a Worker that dies in %s lets go',
    async (lock) => {
      const body = 'await worker.terminate(); call(withAllCaptureLocks)';
      expect(await whileHeld(lock, Infinity, body)).toBe('during true');
    },
  );

  test('work is done though no file can be opened', async () => {
    const source = `${setUp}
      import { openSync } from 'node:fs';
      import { execFileSync } from 'node:child_process';
      backend.open('libc.so.6');
      console.log('begun');
      execFileSync('prlimit', ['--nofile=64', '--pid', String(process.pid)]);
      try { for (;;) openSync('/dev/null'); } catch {}
      for (const lock of [withCaptureLock, withAllCaptureLocks]) lock(backend, () => console.log('done'));`;
    expect(await runScript(source)).toEqual({
      status: 0,
      stdout: 'begun\ndone\ndone\n',
      stderr: '',
    });
  });
});
