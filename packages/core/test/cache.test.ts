import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  chownSync,
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cacheKey, cacheStatus, clearCache, readCache, writeCache } from '@warpline/core/internal';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';

let root: string;
let folder: string;
beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), 'warpline-cache-'));
  folder = join(root, 'made on demand');
  vi.stubEnv('WARPLINE_CACHE_DIR', folder);
});
afterEach(() => rmSync(root, { recursive: true }));

const [key, other] = [cacheKey('a', 'b'), cacheKey('ab')];
const payload = Buffer.from('some code');
const entryOf = (name) => join(folder, `${name}.entry`);

test('an entry comes back, from a folder that only its owner can enter', async () => {
  expect(await readCache(key)).toBeUndefined();
  await Promise.all(Array.from({ length: 20 }, () => writeCache(key, payload)));
  expect([await readCache(key), await readCache(other)]).toEqual([payload, undefined]);
  expect([statSync(folder).mode & 0o777, readdirSync(folder).length]).toEqual([0o700, 1]);
});

test('a damaged, truncated or misplaced entry is a miss', async () => {
  await writeCache(key, payload);
  copyFileSync(entryOf(key), entryOf(other));
  expect(await readCache(other)).toBeUndefined();
  const whole = readFileSync(entryOf(key));
  for (const bytes of [
    whole.subarray(0, -1),
    Buffer.alloc(0),
    whole.map((byte, at) => (at === 35 ? ~byte : byte)),
  ]) {
    writeFileSync(entryOf(key), bytes);
    expect(await readCache(key)).toBeUndefined();
  }
});

test('a folder that others can write to is not trusted', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  await writeCache(key, payload);
  chmodSync(folder, 0o777);
  await writeCache(other, payload);
  expect([await readCache(key), readdirSync(folder).length]).toEqual([undefined, 1]);
  expect(warn).toHaveBeenCalledOnce();
});

test('a cache that cannot be written is a miss', async () => {
  writeFileSync(folder, 'a file is in the way', { mode: 0o600 });
  await writeCache(key, payload);
  expect(await readCache(key)).toBeUndefined();
});

test("the least recently used entries are evicted, and nobody else's files", async () => {
  const keys = [1, 2, 3].map((part) => cacheKey(part));
  for (const [age, each] of keys.entries()) {
    await writeCache(each, payload);
    utimesSync(entryOf(each), 1000 + age, 1000 + age);
  }
  writeFileSync(join(folder, 'notes.txt'), '');
  await readCache(keys[0]);
  await writeCache(key, payload, 3 * 4096);
  expect(readdirSync(folder).sort()).toEqual(
    [...[keys[0], keys[2], key].map((each) => `${each}.entry`), 'notes.txt'].sort(),
  );
});

test('an entry that others could have written is a miss, even in a private folder', async () => {
  await writeCache(key, payload);
  chmodSync(entryOf(key), 0o666);
  expect(await readCache(key)).toBeUndefined();
  await writeCache(key, payload);
  expect(await readCache(key)).toEqual(payload);
});

test.runIf(process.geteuid?.() === 0)("another user's entry or folder is a miss", async () => {
  vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  for (const path of [entryOf(key), folder]) {
    await writeCache(key, payload);
    expect(await readCache(key)).toEqual(payload);
    chownSync(path, 65534, 65534);
    expect(await readCache(key)).toBeUndefined();
  }
});

test('a link, a pipe or a folder under the name of an entry is a miss', async () => {
  await writeCache(key, payload);
  renameSync(entryOf(key), join(root, 'elsewhere'));
  const makers = [
    (path) => symlinkSync(join(root, 'elsewhere'), path),
    (path) => execFileSync('mkfifo', ['-m', '600', path]),
    (path) => mkdirSync(path, 0o700),
  ];
  for (const make of makers) {
    rmSync(entryOf(key), { force: true });
    make(entryOf(key));
    expect(await readCache(key)).toBeUndefined();
  }
});

test('an entry beyond the limit is not stored, and evicts nothing', async () => {
  await writeCache(key, payload);
  await writeCache(other, Buffer.alloc(3 * 4096), 3 * 4096);
  expect(readdirSync(folder)).toEqual([`${key}.entry`]);
});

test('the limit holds over many small writes', async () => {
  const limit = 1024 * 4096;
  mkdirSync(folder, 0o700);
  for (let index = 0; index < 1024; index++) writeFileSync(entryOf(cacheKey('old', index)), '');
  for (let index = 0; index < 12; index++) await writeCache(cacheKey(index), payload, limit);
  expect(readdirSync(folder).length).toBeGreaterThanOrEqual(1024);
  expect(readdirSync(folder).length).toBeLessThanOrEqual(1024 + 4);
});

test("a dead writer's part is removed, and a live one's is not", async () => {
  const [dead, live] = ['0', '1'].map((digit) => `${other}.${digit.repeat(36)}.part`);
  mkdirSync(folder, 0o700);
  for (const name of [dead, live]) writeFileSync(join(folder, name), 'half');
  utimesSync(join(folder, dead), 1000, 1000);
  await writeCache(key, payload);
  expect(readdirSync(folder).sort()).toEqual([`${key}.entry`, live].sort());
});

test('the cache can be measured, and cleared of its own files alone', async () => {
  const empty = { directory: folder, entries: 0, bytes: 0, limitBytes: 2 ** 30, isTrusted: true };
  expect([await cacheStatus(), await clearCache()]).toEqual([empty, { entries: 0, bytes: 0 }]);
  expect(readdirSync(root)).toEqual([]);

  await writeCache(key, payload);
  await writeCache(other, payload);
  const held = { entries: 2, bytes: 2 * statSync(entryOf(key)).size };
  const foreign = [`${cacheKey('folder')}.entry`, 'notes.txt'];
  mkdirSync(join(folder, foreign[0]));
  writeFileSync(join(folder, foreign[1]), 'mine');
  chmodSync(folder, 0o777);
  expect(await cacheStatus()).toEqual({ ...empty, ...held, isTrusted: false });
  expect(await clearCache()).toEqual(held);
  expect(readdirSync(folder).sort()).toEqual(foreign.sort());
});

test('a cache that cannot be listed is an error to those who ask', async () => {
  writeFileSync(folder, 'a file is in the way');
  for (const ask of [cacheStatus, clearCache]) {
    await expect(ask()).rejects.toThrow(/Cannot read the cache in .*made on demand: ENOTDIR/);
  }
});
