import { mkdtempSync, rmSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Backend, LoadError } from '@warpline/core';
import { cacheStatus, messageOf, ownFolder } from '@warpline/core/internal';
import { atExit } from '../at-exit.ts';

/**
 * Candidate parents for a scratch folder. Hardened systems mount the first read-only or `noexec`.
 */
async function* parents(): AsyncGenerator<string> {
  yield tmpdir();
  // Use the cache only if it is trusted: anyone who can write there could swap the code.
  const cache = await cacheStatus().catch(() => undefined);
  if (cache?.isTrusted) yield cache.directory;
}

/** Thrown by `inScratch` work to have it retried under the next candidate folder. */
export class UnusableFolderError extends Error {}

async function inFolder<R>(
  backend: Backend,
  parent: string,
  work: (folder: string) => Promise<R>,
): Promise<R> {
  await mkdir(parent, { recursive: true, mode: 0o700 });
  // Blocking, or a Worker could be terminated before it has learnt the folder's name.
  const folder = mkdtempSync(join(parent, 'warpline-'));
  const disown = ownFolder(backend, folder);
  const whole = { recursive: true, force: true };
  const forget = atExit(() => rmSync(folder, { ...whole, maxRetries: 2, retryDelay: 1 }));
  try {
    return await work(folder);
  } finally {
    await rm(folder, whole).catch(() => {});
    forget();
    disown();
  }
}

/** Runs `work` in a private folder, which is deleted afterwards. */
export async function inScratch<R>(
  backend: Backend,
  work: (folder: string) => Promise<R>,
): Promise<R> {
  const failures: string[] = [];
  for await (const parent of parents()) {
    try {
      return await inFolder(backend, parent, work);
    } catch (error) {
      if (!(error instanceof UnusableFolderError || (error as NodeJS.ErrnoException).syscall))
        throw error;
      failures.push(`${parent}: ${messageOf(error)}`);
    }
  }
  const variable = process.platform === 'win32' ? 'TEMP' : 'TMPDIR';
  const remedy = `Set ${variable} to a folder with free space, from which code may run.`;
  throw new LoadError('Compiled code could not be written or loaded.', failures, remedy);
}
