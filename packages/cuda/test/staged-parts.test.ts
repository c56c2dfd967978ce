// Other threads copy the parts of a user's array, and must have ended whenever the user's code can run.
import type { Backend } from '@warpline/core';
import { createContext } from '@warpline/cuda';
import { CUresult } from '@warpline/cuda/raw';
import {
  assertSameBytes,
  fakeDriverControls,
  fakeDriverPath,
  hasCCompiler,
  randomBytes,
} from '@warpline/testkit';
import { describeBackends, importBackend, needs } from '@warpline/testkit/vitest';
import { expect, onTestFinished, test, vi } from 'vitest';

if (hasCCompiler()) vi.stubEnv('WARPLINE_LIBRARY_PATH', fakeDriverPath());

const BYTES = 41 * 2 ** 20 + 5;

/** A backend whose copies are made as late as they may be, and what is seen of them between turns. */
function withLateCopies(backend: Backend) {
  const underWay = new Set<() => void>();
  const seen = { mostAtOnce: 0, inOtherTurns: 0 };
  const startCopy: Backend['startCopy'] = (target, source, byteLength) => {
    const finish = (): void => {
      if (underWay.delete(finish)) backend.copy?.(target, source, byteLength, false);
    };
    seen.mostAtOnce = Math.max(seen.mostAtOnce, underWay.add(finish).size);
    return finish;
  };
  const look = (): void => {
    seen.inOtherTurns += underWay.size;
    next = setImmediate(look);
  };
  let next = setImmediate(look);
  onTestFinished(() => clearImmediate(next));
  return { backend: { ...backend, startCopy }, underWay, seen };
}

describeBackends('the parts of a staged copy', [needs.compiler], (name) => {
  const data = randomBytes(BYTES);

  test('overlap two at a time, and never with a turn of the event loop', async () => {
    const { backend, underWay, seen } = withLateCopies(await importBackend(name));
    using gpu = await createContext({ backend });
    using array = gpu.alloc('u8', BYTES);
    for (const length of [3_000_001, BYTES]) {
      await array.write(data, { length });
      assertSameBytes(await array.read({ length }), data.subarray(0, length));
    }
    expect(underWay.size).toBe(0);
    expect(seen).toEqual({ mostAtOnce: 2, inOtherTurns: 0 });
  });

  test.each([
    ['writeSync', 'cuMemcpyHtoDAsync_v2'],
    ['readIntoSync', 'cuMemcpyDtoHAsync_v2'],
  ] as const)('have all ended when %s fails', async (method, call) => {
    const { backend, underWay } = withLateCopies(await importBackend(name));
    const fake = fakeDriverControls(backend);
    using gpu = await createContext({ backend });
    using array = gpu.alloc('u8', BYTES);
    const host = data.slice();
    for (const skipped of [0, 1, 4]) {
      fake.fakeFail(call, CUresult.CUDA_ERROR_UNKNOWN, skipped, 1);
      expect(() => array[method](host)).toThrow(call);
      expect(underWay.size).toBe(0);
    }
    array.writeSync(data);
    assertSameBytes(array.readSync(), data);
  });

  test('are copied one by one on a backend that cannot start a copy', async () => {
    const { startCopy: _, ...backend } = await importBackend(name);
    using gpu = await createContext({ backend });
    using array = gpu.from(data);
    assertSameBytes(await array.read(), data);
  });
});
