import type { Backend } from '@warpline/core';
import { runOnAnyThread } from '@warpline/core/internal';
import { expect, test } from 'vitest';
import { declareFixture } from './calls.ts';

/** What `Backend.run` promises. */
export function testThreads(backend: () => Backend): void {
  test('a background call leaves the event loop free, and holds up no other', async () => {
    const awaitFlag = declareFixture(backend(), 'await_flag', {
      result: 'void',
      parameters: ['pointer'],
    });
    const same = declareFixture(backend(), 'same_i32', { result: 'i32', parameters: ['i32'] });
    const flag = new Int32Array(1);
    const blocked = backend().run([awaitFlag.prepare(flag)]);
    expect(await backend().run([same.prepare(5)])).toEqual([5]);
    flag[0] = 1;
    expect(await blocked).toEqual([undefined]);
  });

  test('a status can be read before the event loop has turned', async () => {
    const same = declareFixture(backend(), 'same_i32', { result: 'i32', parameters: ['i32'] });
    const status = new Int32Array(new SharedArrayBuffer(4));
    const running = backend().run([{ ...same.prepare(-7), status }]);
    for (let left = 4000; left > 0 && status[0] === 0; left--) Atomics.wait(status, 0, 0, 1);
    expect(status[0]).toBe(-7);
    await running;
  });

  test('each of a thousand batches keeps its own thread-local state', async () => {
    const remember = declareFixture(backend(), 'remember', { result: 'void', parameters: ['i32'] });
    const recall = declareFixture(backend(), 'recall', { result: 'i32', parameters: [] });
    remember(-1);
    const values = Array.from({ length: 1000 }, (_, index) => index);
    const results = await Promise.all(
      values.map((value) => backend().run([remember.prepare(value), recall.prepare()])),
    );
    expect(results.map(([, recalled]) => recalled)).toEqual(values);
    expect(recall()).toBe(-1);
  });

  test('a reserved thread keeps its state from batch to batch, and is given back on a throw', async () => {
    const remember = declareFixture(backend(), 'remember', { result: 'void', parameters: ['i32'] });
    const recall = declareFixture(backend(), 'recall', { result: 'i32', parameters: [] });
    const values = Array.from({ length: 100 }, (_, index) => index);
    const outcomes = values.map((value) =>
      backend()
        .withThread(async (run) => {
          await run([remember.prepare(value)]);
          await new Promise(setImmediate);
          throw (await run([recall.prepare()]))[0];
        })
        .catch((recalled) => recalled),
    );
    expect(await Promise.all(outcomes)).toEqual(values);
  });

  test('a call on any thread leaves the event loop free, and has 8 MiB of stack', async () => {
    const awaitFlag = declareFixture(backend(), 'await_flag', {
      result: 'void',
      parameters: ['pointer'],
    });
    const descend = declareFixture(backend(), 'descend', { result: 'i32', parameters: ['i32'] });
    const same = declareFixture(backend(), 'same_u64', { result: 'u64', parameters: ['u64'] });
    const flag = new Int32Array(1);
    const blocked = runOnAnyThread(backend(), awaitFlag.prepare(flag));
    expect(await runOnAnyThread(backend(), descend.prepare(8192))).toBe(8192);
    expect(await runOnAnyThread(backend(), same.prepare(5n))).toBe(5n);
    flag[0] = 1;
    expect(await blocked).toBeUndefined();
  });

  test('a background thread has 8 MiB of stack', async () => {
    const descend = declareFixture(backend(), 'descend', { result: 'i32', parameters: ['i32'] });
    expect(await backend().run([descend.prepare(8192)])).toEqual([8192]);
  });
}
