import { readFileSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { checkString } from './checks.ts';
import { messageOf, WarplineError } from './errors.ts';

/** The absolute form of a path or `file:` URL that a user gave. */
export function toPath(file: string | URL, argument: string): string {
  return file instanceof URL && file.protocol === 'file:'
    ? fileURLToPath(file)
    : resolve(checkString(file, argument));
}

/** A file of this size is read in less time than one trip to the thread pool takes, of the four that it would need. */
export const LARGEST_QUICK_READ_BYTES: number = 128 * 1024;

/** Reads a file that a user named. */
export async function readUserFile(path: string): Promise<Buffer> {
  try {
    const stats = statSync(path);
    const isQuick = stats.isFile() && stats.size <= LARGEST_QUICK_READ_BYTES;
    return isQuick ? readFileSync(path) : await readFile(path);
  } catch (cause) {
    throw new WarplineError('FILE_UNREADABLE', `Cannot read ${path}: ${messageOf(cause)}`, {
      cause,
    });
  }
}

/** The text of a source file, in UTF-8 or (with a byte order mark) UTF-16, without the mark. */
export function decodeSource(bytes: Uint8Array): string {
  const mark = ((bytes[0] ?? 0) << 8) | (bytes[1] ?? 0);
  const encoding = mark === 0xfffe ? 'utf-16le' : mark === 0xfeff ? 'utf-16be' : 'utf-8';
  return new TextDecoder(encoding).decode(bytes);
}
