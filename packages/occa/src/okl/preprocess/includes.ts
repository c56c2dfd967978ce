import { statSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { fail } from '../source.ts';
import type { Token, Tokens } from '../syntax.ts';
import { textOf, words } from '../tokens.ts';

/** What follows `#include`. */
export interface HeaderName {
  readonly path: string;
  readonly quoted: boolean;
}

const C_HEADERS = words(`assert float inttypes limits math stdbool stddef stdint stdio stdlib
  string`);

const TOOLCHAIN_HEADERS = words(`algorithm array atomic bitset cctype cfenv chrono complex complex.h
  cstdarg ctime ctype.h errno.h fenv.h functional initializer_list iomanip iostream iterator limits
  map memory mma.h new numeric omp.h random stdarg.h stdexcept string tgmath.h time.h tuple
  type_traits unistd.h utility vector cooperative_groups.h`);

/** Whether this is one of the C headers whose common names every mode provides by itself. */
export function isBuiltInHeader(path: string): boolean {
  if (path.endsWith('.h')) return C_HEADERS.has(path.slice(0, -2));
  return path.startsWith('c') && C_HEADERS.has(path.slice(1));
}

/** Whether the target's compiler should be left to find this header. */
export function isToolchainHeader(path: string): boolean {
  return isBuiltInHeader(path) || TOOLCHAIN_HEADERS.has(path) || /^cuda[_/]|intrin\.h$/.test(path);
}

export function readHeaderName(tokens: Tokens, at: Token): HeaderName {
  const [first] = tokens;
  if (tokens.length === 1 && first?.text.startsWith('"') && first.kind === 'string') {
    return { path: first.text.slice(1, -1), quoted: true };
  }
  if (tokens.length > 2 && first?.text === '<' && tokens.at(-1)?.text === '>') {
    return { path: textOf(tokens.slice(1, -1)), quoted: false };
  }
  return fail(first ?? at, 'expected a header, as "name" or <name>, and nothing after it');
}

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Where a header may be, in the order of the search. `includer` is the including file's path. */
export function candidatesFor(
  { path, quoted }: HeaderName,
  includer: string | undefined,
  includePaths: readonly string[],
): string[] {
  if (isAbsolute(path)) return [path];
  const beside = includer === undefined ? [] : [dirname(includer)];
  const folders = quoted ? [...beside, ...includePaths, '.'] : includePaths;
  return [...new Set(folders.map((folder) => join(folder, path)))];
}

export function firstFile(candidates: readonly string[]): string | undefined {
  return candidates.find(isFile);
}
