// Where the disk cache lies, and which of its files may be trusted.
import { closeSync, constants, fstatSync, openSync, type Stats } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** `WARPLINE_CACHE_DIR`, or `warpline` in the user's cache folder. */
export function cacheDirectory(): string {
  const { WARPLINE_CACHE_DIR, XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  if (WARPLINE_CACHE_DIR) return resolve(WARPLINE_CACHE_DIR);
  const base = process.platform === 'win32' ? LOCALAPPDATA : XDG_CACHE_HOME;
  return join(base || join(homedir(), '.cache'), 'warpline');
}

/** Entries are executable code, so nobody but the user may have been able to write one. */
export function isPrivate({ uid, mode }: Stats): boolean {
  return !process.geteuid || (uid === process.geteuid() && (mode & 0o022) === 0);
}

/** Opening follows no link, and does not wait for a pipe's writer. Windows has neither flag. */
const READ_FLAGS = constants.O_RDONLY | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0);

/** An entry's file, open for reading. */
export interface OpenEntry extends Disposable {
  readonly file: number;
  readonly stats: Stats;
}

/**
 * Undefined where it is missing or untrusted. The open file is judged as well as its folder: it may
 * date from a time when the folder was open to others, or the folder may have been swapped since.
 */
export function openEntry(directory: string, key: string): OpenEntry | undefined {
  let file: number | undefined;
  try {
    file = openSync(join(directory, `${key}.entry`), READ_FLAGS);
    const stats = fstatSync(file);
    if (stats.isFile() && isPrivate(stats))
      return { file, stats, [Symbol.dispose]: closeSync.bind(undefined, file) };
  } catch {
    // That is a miss.
  }
  if (file !== undefined) closeSync(file);
  return undefined;
}
