import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { randomBytes } from '@warpline/testkit';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { Deadline } from '../src/join/deadline.ts';
import { offerId, takeId } from '../src/join/id-file.ts';

const [OLD_ID, ID] = [randomBytes(128, 1), randomBytes(128, 2)];
const BRIEF_MS = 150;

let folder: string;
let path: string;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'warpline id '));
  path = join(folder, 'job.id');
});
afterEach(() => rmSync(folder, { recursive: true }));

async function offer(size: number, id = ID, milliseconds = 20_000, signal?: AbortSignal) {
  using deadline = new Deadline(milliseconds, signal);
  await offerId(path, size, id, deadline);
}

async function take(rank: number, size: number, milliseconds = 20_000) {
  using deadline = new Deadline(milliseconds);
  return Uint8Array.from(await takeId(path, rank, size, deadline));
}

/** Leaves the files as they would be had a run of three been killed while it waited for rank 2. */
async function leaveKilledRun(): Promise<void> {
  const stop = new AbortController();
  const offering = offer(3, OLD_ID, 20_000, stop.signal).catch(() => {});
  await take(1, 3);
  const saved = ['job.id', 'job.id.1'].map((name) => [name, readFileSync(join(folder, name))]);
  stop.abort();
  await offering;
  for (const [name, bytes] of saved) writeFileSync(join(folder, name), bytes);
  cpSync(`${path}.1`, `${path}.2`);
}

test('every rank gets the id, again and again, and no file is left', async () => {
  for (const id of [OLD_ID, ID]) {
    const [, ...taken] = await Promise.all([
      offer(9, id),
      ...[1, 2, 3, 4, 5, 6, 7, 8].map((rank) => take(rank, 9)),
    ]);
    expect(taken).toEqual(Array(8).fill(id));
    expect(readdirSync(folder)).toEqual([]);
  }
});

describe.each([
  ['a killed run', leaveKilledRun],
  ['a bare id', () => writeFileSync(path, OLD_ID)],
  ['an empty file', () => writeFileSync(path, '')],
  ['a file cut short', () => writeFileSync(path, 'warpline nccl id 1\n{"size":3,"id":"0')],
])('after %s', (_, leave) => {
  beforeEach(leave);

  test.each([0, 1])('all get the new id when rank %i is late', async (late) => {
    const start = (rank: number) => sleep(rank === late ? 70 : 0);
    const [, ...taken] = await Promise.all([
      start(0).then(() => offer(3)),
      start(1).then(() => take(1, 3)),
      take(2, 3),
    ]);
    expect(taken).toEqual([ID, ID]);
    expect(readdirSync(folder)).toEqual([]);
  });

  test('no rank takes the files for another rank', async () => {
    await expect(take(1, 3, BRIEF_MS)).rejects.toMatchObject({
      code: 'COMMUNICATION_FAILED',
      message: expect.stringMatching(/150 ms of waiting for rank 0 to answer rank 1 of 3/),
    });
    await expect(offer(3, ID, BRIEF_MS)).rejects.toThrow('waiting for ranks 1, 2 of 3');
  });
});

test('rank 0 names the ranks that never came', async () => {
  await expect(offer(12, ID, BRIEF_MS)).rejects.toThrow('1, 2, 3, 4, 5, 6, 7, 8 and 3 more of 12');
  using deadline = new Deadline(20_000);
  const offering = offerId(path, 3, ID, deadline);
  await take(1, 3);
  await vi.waitFor(() => expect(deadline.awaited).toMatch(/^rank 2 of 3/), 10_000);
  deadline.cancel(new Error('Enough'));
  await expect(offering).rejects.toThrow('Enough');
});

test('a rank that counts otherwise than rank 0 is refused', async () => {
  const stop = new AbortController();
  const offering = offer(2, ID, 20_000, stop.signal);
  await expect(take(1, 3)).rejects.toThrow('size must be 2, as it is on rank 0, but got 3');
  stop.abort(new Error('Enough'));
  await expect(offering).rejects.toThrow('Enough');
  expect(readdirSync(folder)).toEqual([]);
});

test.each(['', '.1'])("somebody's data in job.id%s is refused, and kept", async (suffix) => {
  writeFileSync(path + suffix, 'A year of results');
  await expect(offer(2)).rejects.toThrow('idFile must be a path that may be overwritten');
  await expect(take(1, 2)).rejects.toThrow('idFile must be a path that may be overwritten');
  expect(readdirSync(folder)).toEqual([`job.id${suffix}`]);
  expect(readFileSync(path + suffix, 'utf8')).toBe('A year of results');
});

test('what is no file is refused', async () => {
  path = folder;
  await expect(offer(2)).rejects.toThrow('idFile must be a path that may be overwritten');
});

test('a path in a missing folder is refused at once', async () => {
  path = join(folder, 'missing', 'job.id');
  const refusal = { code: 'FILE_UNREADABLE', message: expect.stringContaining(path) };
  await expect(offer(2)).rejects.toMatchObject(refusal);
  await expect(take(1, 2)).rejects.toMatchObject(refusal);
});
