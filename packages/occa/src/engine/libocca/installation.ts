import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { LoadError } from '@warpline/core';
import { searchDirectories, thisHost } from '@warpline/core/internal';

/** An installed libocca. */
export interface LiboccaInstallation {
  /** The shared library. */
  readonly path: string;
  /** As its headers give it, such as `2.0.0`. */
  readonly version: string;
  /** The folder that holds `occa.hpp`. */
  readonly includeDirectory: string;
}

const FILE_NAME = process.platform === 'darwin' ? 'libocca.dylib' : 'libocca.so';
const REMEDY =
  'Build and install libocca 2 as https://github.com/libocca/occa describes, and set OCCA_DIR to ' +
  'the folder that holds lib and include.';

function candidateFolders(): string[] {
  const { OCCA_DIR, DYLD_LIBRARY_PATH = '' } = process.env;
  if (OCCA_DIR) return ['lib', 'lib64'].map((name) => resolve(OCCA_DIR, name));
  const others = [...DYLD_LIBRARY_PATH.split(delimiter).filter(Boolean), '/usr/local/lib'];
  return [...new Set([...searchDirectories(thisHost), ...others])];
}

/** Beside `lib`, or beside the parent of a folder such as `lib/x86_64-linux-gnu`. */
function headersFor(path: string): string | undefined {
  return [realpathSync(path), path]
    .flatMap((file) => ['../include', '../../include'].map((up) => join(dirname(file), up)))
    .find((folder) => existsSync(join(folder, 'occa/defines/occa.hpp')));
}

/**
 * The libocca under `OCCA_DIR` if that is set, and otherwise the first on the loader's path. It
 * loads nothing, and throws a `LoadError` where there is none that can be used.
 */
export function findLibocca(): LiboccaInstallation {
  const candidates = candidateFolders().map((folder) => join(folder, FILE_NAME));
  const path = candidates.find((candidate) => existsSync(candidate));
  if (path === undefined) throw new LoadError('libocca was not found.', candidates, REMEDY);
  const includeDirectory = headersFor(path);
  if (includeDirectory === undefined)
    throw new LoadError('libocca was found without its headers.', [path], REMEDY);
  const defines = readFileSync(join(includeDirectory, 'occa/defines/occa.hpp'), 'utf8');
  const version = /#define OCCA_VERSION_STR\s+"(.*)"/.exec(defines)?.[1] ?? 'unknown';
  if (!version.startsWith('2.'))
    throw new LoadError(`libocca has version ${version}, and 2 is needed.`, [path], REMEDY);
  return { path, version, includeDirectory };
}

/** What changes when an installation is replaced. */
export function stampOf(installation: LiboccaInstallation): unknown {
  const { size, mtimeMs } = statSync(installation.path);
  return [installation, size, mtimeMs];
}
