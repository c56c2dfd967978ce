import { statSync } from 'node:fs';
import { readFile, realpath, stat } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { cacheKey, decodeSource } from '@warpline/core/internal';
import { scanIncludes } from './include-scan.ts';
import type { Job } from './options.ts';

/** One of the user's headers on disk. */
export interface HeaderFile {
  readonly text: string;
  /** Whether NVRTC would misread the file as it is saved. */
  readonly isMisread: boolean;
  readonly isUtf16: boolean;
}

/** What a compilation may read besides its source. */
export interface Dependencies {
  /** Changes whenever one of those files does. Undefined where they cannot all be known. */
  readonly fingerprint: string | undefined;
  /** The text of the user's own headers. */
  readonly texts: readonly string[];
  /** Those that are files, by their paths. */
  readonly files: ReadonlyMap<string, HeaderFile>;
  /** The names in `#include`s that none of those files has. */
  readonly foreignNames: ReadonlySet<string>;
}

/** Flags that make a compiler read files which the source does not name. */
const READING_FLAG =
  /^\s*(-I|-include|-isystem|--include-path|--system-include|--pre-include|-{1,2}(use-)?pch|-Xptxas.*-optf)/;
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
export function fileIdentity(path: string): unknown {
  try {
    const { size, mtimeMs, ino } = statSync(path);
    return [path, size, mtimeMs, ino];
  } catch {
    return undefined;
  }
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
  const files = new Map<string, HeaderFile>();
  const [names, ownNames] = [new Set<string>(), new Set<string>()];
  let isComplete = !job.flags.some((flag) => READING_FLAG.test(flag));

  for (const { text, folder } of pending) {
    const scan = scanIncludes(text);
    isComplete &&= scan.isComplete;
    for (const header of scan.headers) {
      names.add(header);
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
          found.push(fileIdentity(path));
          continue;
        }
        const bytes = await readRegularFile(path).catch(() => undefined);
        if (!bytes) continue;
        const content = decodeSource(bytes);
        found.push([path, bytes.toString('latin1')]);
        pending.push({ text: content, folder: dirname(path) });
        ownNames.add(header);
        const isUtf16 = (bytes[0] ?? 0) >= 0xfe;
        files.set(path, { text: content, isMisread: wouldBeMisread(bytes, content), isUtf16 });
      }
    }
  }
  return {
    fingerprint: isComplete ? cacheKey(found.filter(Boolean)) : undefined,
    texts: pending.slice(1).map(({ text }) => text),
    files,
    foreignNames: new Set([...names].filter((name) => !ownNames.has(name))),
  };
}

const DIRECTIVE = /^([ \t]*#[ \t]*include[ \t]*)(?:"([^"\n]+)"|<([^>\n]+)>)/;

/**
 * A text whose `#include`s name the user's files by their full paths, so that it means the same
 * wherever the compiler takes it from. `folder` is where it lies.
 */
export async function withFullPaths(
  text: string,
  folder: string,
  job: Job,
  { files }: Dependencies,
): Promise<string> {
  const lines = text.split(/\r\n?|\n/);
  for (const [index, line] of lines.entries()) {
    const [directive, start, quoted, header = quoted] = DIRECTIVE.exec(line) ?? [];
    if (!directive || !header || Object.hasOwn(job.headers, header)) continue;
    const bases = quoted ? [folder, ...job.includePaths] : job.includePaths;
    const paths = await Promise.all(bases.map((base) => locate(base, header)));
    const path = paths.find((each) => each && files.has(each));
    if (path && !/["\n]/.test(path))
      lines[index] = `${start}"${path}"${line.slice(directive.length)}`;
  }
  return lines.join('\n');
}

/**
 * Where NVRTC would misread one of the user's files, this gives it all of them as text. NVRTC knows
 * such a header by the name in `#include` alone, so each is named by its full path.
 */
export async function withReadableHeaders(job: Job, dependencies: Dependencies): Promise<Job> {
  const files = [...dependencies.files];
  if (!files.some(([, { isMisread }]) => isMisread)) return job;
  const rewrite = (text: string, name: string): Promise<string> =>
    withFullPaths(text, dirname(resolve(name)), job, dependencies);
  const texts = [
    ...Object.entries(job.headers),
    ...files.map(([path, { text }]) => [path, text] as const),
  ];
  const headers = await Promise.all(
    texts.map(async ([name, text]) => [name, await rewrite(text, name)]),
  );
  return { ...job, text: await rewrite(job.text, job.name), headers: Object.fromEntries(headers) };
}
