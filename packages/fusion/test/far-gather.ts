import { fuse, gather, input } from '@warpline/fusion';
import { expect } from 'vitest';
import type { Runner } from './runners/runner.ts';

const LENGTH = 2 ** 31 + 100;

/** Gathers bytes beyond the reach of 32 bits, and with indices that would be valid if cut to 32 bits. */
export async function checkFarGather(runner: Runner): Promise<void> {
  const x = new Uint8Array(LENGTH);
  [x[5], x[2 ** 31], x[LENGTH - 1]] = [1, 2, 3];
  const wanted = [5, 2 ** 31, LENGTH - 1, LENGTH, 2 ** 32 + 5, 5 - 2 ** 32, -1];
  const indices = new Uint8Array(BigInt64Array.from(wanted, BigInt).buffer);
  const y = new Uint8Array(new ArrayBuffer(wanted.length)).fill(9);
  const line = { dtype: 'u8', shape: [wanted.length], strides: [1], alignment: 8 } as const;
  const node = gather(
    input({ ...line, buffer: 'x', shape: [LENGTH] }),
    0,
    input({ ...line, buffer: 'indices', dtype: 'i64' }),
  );
  const [run] = await runner([fuse([{ node, stored: { ...line, buffer: 'y' } }])]);
  await run({ x, indices, y });
  expect([...y]).toEqual([1, 2, 3, 0, 0, 0, 0]);
}
