import type { Backend } from '@warpline/core';
import { reclaimDropped } from '@warpline/core/internal';
import { expect, test } from 'vitest';
import { assertSameBytes, randomBytes, seededRandom } from '../numeric.ts';

/** Addresses of JavaScript's memory, and JavaScript's views of an address. */
export function testViews(backend: () => Backend): void {
  test('a view shares the memory at an address, which garbage collection does not move', () => {
    const owner = Uint8Array.from(randomBytes(8));
    const address = backend().addressOf(owner);
    reclaimDropped();
    const view = new Uint8Array(backend().view(address + 2n, 4));
    expect(view).toEqual(owner.subarray(2, 6));
    view[0] = 200;
    expect(owner[2]).toBe(200);
  });

  test('copy moves exactly its range, at any size and alignment', async () => {
    const source = randomBytes(2 ** 23);
    const next = seededRandom(3);
    const below = (limit: number): number => Math.floor(next() * limit);
    const [actual, expected] = [new Uint8Array(source.length), new Uint8Array(source.length)];
    for (let round = 0; round < 200; round++) {
      const size = round < 3 ? round : below(round % 4 ? 2 ** 22 : 2 ** 17);
      const [from, to] = [below(2 ** 22), below(2 ** 22)];
      const [start, end] = [source.subarray(from), actual.subarray(to)].map(backend().addressOf);
      backend().copy?.(end as bigint, start as bigint, size, round % 3 > 0);
      expected.set(source.subarray(from, from + size), to);
      assertSameBytes(actual, expected);
      // Lets helping threads start, and fall asleep.
      if (round % 20 === 0) await new Promise((wake) => setTimeout(wake, 10));
    }
  });

  test('each started copy is whole once it is finished, while others go on', async () => {
    const source = randomBytes(2 ** 23);
    const next = seededRandom(4);
    const below = (limit: number): number => Math.floor(next() * limit);
    const purposes = ['short upload', 'short download', 'long upload', 'long download'] as const;
    const underWay: (() => void)[] = [];
    for (let round = 0; round < 120; round++) {
      const size = round < 3 ? round : below(round % 3 ? 2 ** 22 : 2 ** 17);
      const [from, to] = [below(2 ** 22), below(100)];
      const [actual, expected] = [new Uint8Array(size + 200), new Uint8Array(size + 200)];
      expected.set(source.subarray(from, from + size), to);
      const start = backend().addressOf(source.subarray(from));
      const end = backend().addressOf(actual.subarray(to));
      if (round % 40 === 1) backend().expectCopy?.();
      const finish = backend().startCopy?.(end, start, size, purposes[round % 4] ?? 'long upload');
      underWay.push(() => {
        finish?.();
        assertSameBytes(actual, expected);
      });
      const kept = round === 119 ? 0 : below(3);
      while (underWay.length > kept) underWay.shift()?.();
      if (round % 20 === 0) await new Promise((wake) => setTimeout(wake, 10));
    }
  });

  test('a view cannot be transferred away', () => {
    const owner = randomBytes(16);
    const buffer = backend().view(backend().addressOf(owner), 16);
    try {
      structuredClone(buffer, { transfer: [buffer] });
    } catch {
      // Node 20 copies instead, and later versions throw.
    }
    expect(new Uint8Array(buffer)).toEqual(owner);
  });

  test('revoke says truly whether it emptied the view', () => {
    const owner = randomBytes(16);
    const view = new Uint8Array(backend().view(backend().addressOf(owner), 16));
    const revoked = backend().revoke(view.buffer);
    expect(view.length).toBe(revoked ? 0 : owner.length);
  });
}
