import { setImmediate as nextTurn } from 'node:timers/promises';
import { maySpin, requestYield, yieldAfterSpin } from '@warpline/core/internal';
import { beforeEach, expect, test } from 'vitest';

beforeEach(() => nextTurn());

test('a wait spins early in a turn, then spins and yields, and later does not spin', async () => {
  expect([maySpin(100), yieldAfterSpin()]).toEqual([true, undefined]);
  expect([maySpin(100.9), yieldAfterSpin()]).toEqual([true, undefined]);
  expect([maySpin(101.1), yieldAfterSpin()]).toEqual([true, expect.any(Promise)]);
  expect(maySpin(101.3)).toBe(false);
  await yieldAfterSpin();
  expect([yieldAfterSpin(), maySpin(200)]).toEqual([undefined, true]);
});

test('a requested yield ends the spinning at once', () => {
  requestYield();
  expect([maySpin(0), yieldAfterSpin()]).toEqual([false, expect.any(Promise)]);
});
