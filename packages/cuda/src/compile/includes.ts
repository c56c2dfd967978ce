import { readFile, realpath, stat } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { cacheKey, decodeSource } from '@warpline/core/internal';
import { scanIncludes } from './include-scan.ts';
import type { Job } from './options.ts';
import { standInHeaders } from './toolkit-headers.ts';

/** What a compilation may read besides its source. */
export interface Dependencies {
  /** Changes whenever one of those files does. Undefined where they cannot all be known. */
  readonly fingerprint: string | undefined;
  /** The text of the user's own headers. */
  readonly texts: readonly string[];
  /** Headers that NVRTC would misread, in a form that it reads well, by their `#include` name. */
  readonly respelled: ReadonlyMap<string, { readonly path: string; readonly text: string }>;
}

/** Flags that make NVRTC read files which the source does not name. */
const READING_FLAG =
  /^\s*(-I|-include|--include-path|--pre-include|-{1,2}(use-)?pch|-Xptxas.*-optf)/;
/** Links can make a header include itself under ever longer names. */
const MOST_FILES = 10_000;

/** Where the system would look. `resolve` would cancel `..` against a link instead of following it. */
async function locate(base: string, header: string): Promise<string | undefined> {
  const path = isAbsolute(header) ? header : base + sep + header;
  return realpath(dirname(path)).then(
    (folder) => join(folder, basename(path)),
    () => undefined,
  );
}

/** Reading a pipe or a device might never end, and its `#include` may be in a branch not taken. */
async function readRegularFile(path: string): Promise<Buffer | undefined> {
  return (await stat(path)).isFile() ? readFile(path) : undefined;
}

/** NVRTC refuses a byte order mark, and does not end a line at a lone carriage return. */
function wouldBeMisread(bytes: Uint8Array, text: string): boolean {
  return (bytes[0] ?? 0) >= 0xef || /\r(?!\n)/.test(text);
}

/** Which version of an installed file this is. */
export async function fileIdentity(path: string): Promise<unknown> {
  const stats = await stat(path).catch(() => undefined);
  return stats && [path, stats.size, stats.mtimeMs, stats.ino];
}

/**
 * Follows every `#include`, whether or not its branch is taken, into every folder where it might
 * be found. The user's headers count by content; the toolkit's, which are many, by identity.
 */
export async function findDependencies(
  job: Job,
  toolkitPaths: readonly string[],
): Promise<Dependencies> {
  const mainFolder = dirname(resolve(job.name));
  const pending = [
    { text: job.prelude + job.text, folder: mainFolder },
    ...Object.entries(job.headers).map(([name, text]) => ({
      text,
      folder: dirname(resolve(name)),
    })),
  ];
  const seen = new Set<string>();
  const found: unknown[] = [];
  const named = new Set(Object.keys(job.headers));
  const respelled = new Map<string, { path: string; text: string }>();
  let isComplete = !job.flags.some((flag) => READING_FLAG.test(flag));

  for (const { text, folder } of pending) {
    const scan = scanIncludes(text);
    isComplete &&= scan.isComplete;
    for (const header of scan.headers) {
      if (seen.size > MOST_FILES) {
        isComplete = false;
        continue;
      }
      for (const base of [
        folder,
        mainFolder,
        process.cwd(),
        ...job.includePaths,
        ...toolkitPaths,
      ]) {
        const path = await locate(base, header);
        if (path === undefined || seen.has(path)) continue;
        seen.add(path);
        if (toolkitPaths.includes(base)) {
          found.push(await fileIdentity(path));
          continue;
        }
        const bytes = await readRegularFile(path).catch(() => undefined);
        if (!bytes) continue;
        const content = decodeSource(bytes);
        found.push([path, bytes.toString('latin1')]);
        pending.push({ text: content, folder: dirname(path) });
        // One name for several files is left to NVRTC, since a replacement would stand for all.
        if (named.has(header)) respelled.delete(header);
        else if (wouldBeMisread(bytes, content))
          respelled.set(header, { path, text: content.replace(/\r\n?/g, '\n') });
        named.add(header);
      }
    }
  }
  return {
    fingerprint: isComplete ? cacheKey(found.filter(Boolean)) : undefined,
    texts: pending.slice(1).map(({ text }) => text),
    respelled,
  };
}

/** The job as NVRTC gets it: with the toolkit's headers, and misread files replaced by their text. */
export function withHeaders(
  job: Job,
  toolkitPaths: readonly string[],
  { respelled }: Dependencies,
): Job {
  const replacements = [...respelled].map(([name, { path, text }]) => [
    name,
    `#line 1 ${JSON.stringify(path)}\n${text}`,
  ]);
  const folders = [...respelled.values()].map(({ path }) => dirname(path));
  return {
    ...job,
    headers: {
      ...standInHeaders(toolkitPaths),
      ...job.headers,
      ...Object.fromEntries(replacements),
    },
    includePaths: [...job.includePaths, ...folders, ...toolkitPaths],
  };
}
