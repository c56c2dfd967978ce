import { futimesSync, read, readSync, statSync } from 'node:fs';
import { lstat, mkdir, opendir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { cacheDirectory, isPrivate, openEntry } from './cache-folder.ts';
import { messageOf, WarplineError } from './errors.ts';
import { LARGEST_QUICK_READ_BYTES } from './files.ts';

/** Loaded late, since it would add a megabyte or two to every import. */
const nodeCrypto = (): typeof import('node:crypto') => process.getBuiltinModule('node:crypto');

const CHECKSUM_BYTES = 32;
const OWN_FILE = /^[0-9a-f]{64}\.(entry|[0-9a-f-]{36}\.part)$/;
const DEFAULT_LIMIT_BYTES = 2 ** 30;
/** A file takes at least a block, which also bounds the number of entries. */
const BLOCK_BYTES = 4096;
/** A part this old was left by a writer that died. */
const ABANDONED_AFTER_MS = 3_600_000;

/** A key for all that affects a result. The parts must survive `JSON.stringify`. */
export function cacheKey(...parts: readonly unknown[]): string {
  return nodeCrypto().createHash('sha256').update(JSON.stringify(parts)).digest('hex');
}

/** Covers the key too, so that an entry under another's name counts as damaged. */
function checksum(key: string, payload: Uint8Array): Buffer {
  return nodeCrypto().createHash('sha256').update(key).update(payload).digest();
}

const distrusted = new Set<string>();

function isUsable(directory: string): boolean {
  if (isPrivate(statSync(directory))) return true;
  if (!distrusted.has(directory)) {
    distrusted.add(directory);
    process.emitWarning(
      `The cache in ${directory} is not used, because others can write to it. ` +
        'Make it your own with mode 700, or set WARPLINE_CACHE_DIR.',
      'WarplineWarning',
    );
  }
  return false;
}

function markAsUsed(file: number): void {
  try {
    const now = new Date();
    futimesSync(file, now, now);
  } catch {
    // A cache may be read-only.
  }
}

async function readEntry(directory: string, key: string): Promise<Buffer | undefined> {
  using opened = openEntry(directory, key);
  if (!opened) return undefined;
  const { file, stats } = opened;
  const entry = Buffer.alloc(Math.min(stats.size, DEFAULT_LIMIT_BYTES));
  // A short read fails the checksum.
  if (entry.length <= LARGEST_QUICK_READ_BYTES) readSync(file, entry, 0, entry.length, 0);
  else await promisify(read)(file, entry, 0, entry.length, 0);
  markAsUsed(file);
  const payload = entry.subarray(CHECKSUM_BYTES);
  return checksum(key, payload).equals(entry.subarray(0, CHECKSUM_BYTES)) ? payload : undefined;
}

/** The bytes stored under a key. Anything missing, damaged or untrusted is a miss. */
export async function readCache(key: string): Promise<Buffer | undefined> {
  try {
    const directory = cacheDirectory();
    if (!isUsable(directory)) return undefined;
    return await readEntry(directory, key);
  } catch {
    return undefined;
  }
}

interface OwnFile {
  readonly path: string;
  /** False for a part, which is an entry that is still being written. */
  readonly isEntry: boolean;
  readonly size: number;
  readonly mtimeMs: number;
}

/** Looking at all of a large cache at once would take hundreds of megabytes. */
const FILES_PER_BATCH = 128;

async function describeFile(path: string): Promise<OwnFile[]> {
  const stats = await lstat(path).catch(() => undefined);
  if (!stats?.isFile()) return [];
  return [{ path, isEntry: path.endsWith('.entry'), size: stats.size, mtimeMs: stats.mtimeMs }];
}

/** The files that the cache made. The folder is the user's choice, and may hold anything else. */
async function* batchesOfOwnFiles(directory: string): AsyncGenerator<OwnFile[]> {
  const batch: Promise<OwnFile[]>[] = [];
  for await (const { name } of await opendir(directory, { bufferSize: FILES_PER_BATCH })) {
    if (OWN_FILE.test(name)) batch.push(describeFile(join(directory, name)));
    if (batch.length === FILES_PER_BATCH) yield (await Promise.all(batch.splice(0))).flat();
  }
  yield (await Promise.all(batch)).flat();
}

async function ownFiles(directory: string): Promise<OwnFile[]> {
  const files: OwnFile[] = [];
  for await (const batch of batchesOfOwnFiles(directory)) files.push(...batch);
  return files;
}

const isAbandoned = ({ isEntry, mtimeMs }: OwnFile): boolean =>
  !isEntry && Date.now() - mtimeMs > ABANDONED_AFTER_MS;

/** Keeps no list of the files, so a cache within its limit costs no memory however large it is. */
async function needsEviction(directory: string, limitBytes: number): Promise<boolean> {
  let bytes = 0;
  for await (const batch of batchesOfOwnFiles(directory)) {
    for (const { size } of batch) bytes += Math.max(size, BLOCK_BYTES);
    if (bytes > limitBytes || batch.some(isAbandoned)) return true;
  }
  return false;
}

async function evictOldest(directory: string, limitBytes: number): Promise<void> {
  if (!(await needsEviction(directory, limitBytes))) return;
  let keptBytes = 0;
  for (const file of (await ownFiles(directory)).sort((a, b) => b.mtimeMs - a.mtimeMs)) {
    if (!isAbandoned(file)) keptBytes += Math.max(file.size, BLOCK_BYTES);
    if (isAbandoned(file) || keptBytes > limitBytes) await rm(file.path, { force: true });
  }
}

/** By folder: what this thread has stored there since it last evicted. */
const unsweptBytes = new Map<string, number>();

/** Evicting looks at every file, so it follows a first write and then each 256th of the limit. */
function isEvictionDue(directory: string, addedBytes: number, limitBytes: number): boolean {
  const unswept = (unsweptBytes.get(directory) ?? Infinity) + addedBytes;
  const isDue = unswept > limitBytes / 256;
  unsweptBytes.set(directory, isDue ? 0 : unswept);
  return isDue;
}

/** Stores bytes atomically, then evicts the least recently used. A failure stores nothing. */
export async function writeCache(
  key: string,
  payload: Uint8Array,
  limitBytes = DEFAULT_LIMIT_BYTES,
): Promise<void> {
  const entryBytes = Math.max(CHECKSUM_BYTES + payload.length, BLOCK_BYTES);
  // It would push out every other entry, and then itself.
  if (entryBytes > limitBytes) return;
  let part: string | undefined;
  try {
    const directory = cacheDirectory();
    await mkdir(directory, { recursive: true, mode: 0o700 });
    if (!isUsable(directory)) return;
    part = join(directory, `${key}.${nodeCrypto().randomUUID()}.part`);
    await writeFile(part, [checksum(key, payload), payload], { mode: 0o600, flag: 'wx' });
    await rename(part, join(directory, `${key}.entry`));
    if (isEvictionDue(directory, entryBytes, limitBytes)) await evictOldest(directory, limitBytes);
  } catch {
    if (part) await rm(part, { force: true }).catch(() => {});
  }
}

/** An amount of cached code. */
export interface CacheContents {
  readonly entries: number;
  /** Those entries' size, with that of any which are half written. */
  readonly bytes: number;
}

/** Where the cache is and what it holds. */
export interface CacheStatus extends CacheContents {
  readonly directory: string;
  /** The size beyond which the least recently used entries are evicted. */
  readonly limitBytes: number;
  /** False where others can write to the folder, which is then not used. */
  readonly isTrusted: boolean;
}

function contentsOf(files: readonly OwnFile[]): CacheContents {
  return {
    entries: files.filter(({ isEntry }) => isEntry).length,
    bytes: files.reduce((sum, { size }) => sum + size, 0),
  };
}

function cacheFailure(action: string, cause: unknown): WarplineError {
  const message = `Cannot ${action} the cache in ${cacheDirectory()}: ${messageOf(cause)}`;
  return new WarplineError('FILE_UNREADABLE', message, { cause });
}

/** A folder that has not been made yet is an empty cache. */
function listCache(directory: string): Promise<OwnFile[]> {
  return ownFiles(directory).catch((cause) => {
    if (cause.code === 'ENOENT') return [];
    throw cacheFailure('read', cause);
  });
}

/** Looks at the cache, and changes nothing. */
export async function cacheStatus(): Promise<CacheStatus> {
  const directory = cacheDirectory();
  const contents = contentsOf(await listCache(directory));
  const isTrusted = await stat(directory).then(isPrivate, () => true);
  return { directory, ...contents, limitBytes: DEFAULT_LIMIT_BYTES, isTrusted };
}

/**
 * Deletes the cache's own files, and neither its folder nor anything else in it. Programs that are
 * running see a miss at worst. Gives what was deleted.
 */
export async function clearCache(): Promise<CacheContents> {
  const files = await listCache(cacheDirectory());
  try {
    for (const { path } of files) await rm(path, { force: true });
  } catch (cause) {
    throw cacheFailure('clear', cause);
  }
  return contentsOf(files);
}
