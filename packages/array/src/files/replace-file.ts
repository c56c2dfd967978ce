// Replaces a file all at once, so that no failure leaves a part of one.
import { randomUUID } from 'node:crypto';
import type { Stats } from 'node:fs';
import * as fs from 'node:fs/promises';
import { dirname, isAbsolute, join, sep } from 'node:path';
import { badFile } from './faults.ts';

const PERMISSION_BITS = 0o7777;

function undefinedIfMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error;
}

/** Where a write to `path` would go. Unlike `realpath`, it follows a link to a file yet to be made. */
async function followLinks(path: string): Promise<string> {
  const real = await fs.realpath(path).catch(undefinedIfMissing);
  if (real) return real;
  const link = await fs.readlink(path).catch(undefinedIfMissing);
  if (!link) return path;
  return followLinks(isAbsolute(link) ? link : dirname(path) + sep + link);
}

async function inherit(handle: fs.FileHandle, { uid, gid, mode }: Stats): Promise<void> {
  // Only root may give a file away.
  await handle.chown(uid, gid).catch(() => handle.chown(-1, gid).catch(() => {}));
  await handle.chmod(mode & PERMISSION_BITS);
}

/** Writes `content` beside the file, and renames it once it is on the disk. */
export async function replaceFile(
  path: string,
  content: AsyncIterable<Uint8Array>,
  signal: AbortSignal | undefined,
): Promise<void> {
  const target = await followLinks(path);
  const old = await fs.stat(target).catch(undefinedIfMissing);
  if (old && !old.isFile()) throw badFile('it is not a regular file');
  // A rename would replace even a file that is read-only.
  if (old) await fs.access(target, fs.constants.W_OK);
  const temporary = join(await fs.realpath(dirname(target)), `.${randomUUID()}.tmp`);
  const handle = await fs.open(temporary, 'wx', old && old.mode & PERMISSION_BITS);
  try {
    try {
      for await (const chunk of content) {
        signal?.throwIfAborted();
        await handle.writeFile(chunk);
      }
      if (old) await inherit(handle, old);
      await handle.sync();
    } finally {
      await handle.close();
    }
    signal?.throwIfAborted();
    await fs.rename(temporary, target);
  } catch (error) {
    await fs.rm(temporary, { force: true });
    throw error;
  }
}
