import { ArgumentError, CompileError, type Diagnostic } from '@warpline/core';
import { describe } from '@warpline/core/internal';
import { readPreprocessorFlags, unwrapFlags } from '../flags.ts';
import type { Compilation } from '../okl/compile.ts';
import { isFile } from '../okl/preprocess/includes.ts';
import { textOfLine } from '../okl/source.ts';

/** The kernel that a build asked for. */
export function pickKernel<K extends { readonly name: string }>(
  { kernels }: { readonly kernels: readonly K[] },
  name: string | undefined,
): K {
  const found =
    name === undefined && kernels.length === 1
      ? kernels[0]
      : kernels.find((each) => each.name === name);
  if (found) return found;
  const names = kernels.map((each) => each.name).join(', ');
  throw new ArgumentError('name', `one of the source's kernels (${names})`, describe(name));
}

/** `file:line:column: rest`, as GCC and Clang write it, or with the severity first as PoCL does. */
const LOG_LINE =
  /^(?:(error|warning): )?(.+?):(\d+):(?:\d+:)?(?: (?:fatal )?(error|warning|note):)? +(.*)$/;

/**
 * Maps a generated line to its source through the `#line` directives, which NVIDIA's OpenCL
 * ignores.
 */
function placeOfGeneratedLine(
  code: string,
  wanted: number,
): { file: string; line: number } | undefined {
  let file: string | undefined;
  let line = 0;
  for (const text of code.split('\n', wanted - 1)) {
    const [, number, name] = /^#line (\d+)(?: "(.*)")?$/.exec(text) ?? [];
    line = number === undefined ? line + 1 : Number(number);
    file = name?.replace(/\\(.)/g, '$1') ?? file;
  }
  return file === undefined ? undefined : { file, line };
}

/** The errors in a compiler's log. One in generated code moves to the user's line that led to it. */
export function readLog(
  log: string,
  { sources, code }: Pick<Compilation, 'sources' | 'code'>,
): Diagnostic[] {
  const errors: Diagnostic[] = [];
  let origin: Pick<Diagnostic, 'file' | 'line'> | undefined;
  for (const text of log.split(/\r?\n/)) {
    const [, first, file, line, second, message] =
      LOG_LINE.exec(text.replace(/ <Spelling=.{1,1000}?:\d+:\d+>/, '')) ?? [];
    if (file === undefined || message === undefined) continue;
    const reported = { file, line: Number(line) };
    const place = (file === '<kernel>' && placeOfGeneratedLine(code, reported.line)) || reported;
    const isUsers = sources.has(place.file);
    const last = errors.at(-1);
    if ((first ?? second) === 'error') {
      errors.push({ severity: 'error', message, ...((!isUsers && origin) || place) });
      origin = undefined;
    } else if (isUsers && second === 'note' && last && !sources.has(last.file ?? '')) {
      errors[errors.length - 1] = { ...last, ...place };
    } else if (isUsers && message.startsWith('required from')) origin = place;
  }
  return errors;
}

/**
 * The error of the target's compiler, quoting the user's lines. Its columns are dropped: they count
 * along the generated line.
 */
export function targetError(
  diagnostics: readonly Diagnostic[],
  log: string,
  { sources }: Pick<Compilation, 'sources'>,
): CompileError {
  const placed = diagnostics.map(({ severity, message, file, line }) => {
    const source = sources.get(file ?? '');
    return {
      severity,
      message,
      file,
      line,
      sourceLine: source && line ? textOfLine(source, line) : undefined,
    };
  });
  return new CompileError(placed, log);
}

/** Shares one piece of work among all who ask for the same key. A failure is forgotten. */
export function once<R>(
  made: Map<string, Promise<R>>,
  key: string,
  make: () => Promise<R>,
): Promise<R> {
  let result = made.get(key);
  if (!result) {
    result = make();
    made.set(key, result);
    result.catch(() => made.delete(key));
  }
  return result;
}

/**
 * The flags as NVRTC and OpenCL take them. Both always optimize, and refuse the flag that OCCA's users
 * give every compiler. OpenCL has no `-U`.
 */
export function flagsForDevice(flags: readonly string[]): string[] {
  const { macros, folders, others } = readPreprocessorFlags(flags);
  return [
    ...others.filter((flag) => !/^-O\d$/.test(flag)),
    ...[...macros.values()].flatMap((definition) => (definition ? `-D${definition}` : [])),
    ...folders.map((folder) => `-I${folder}`),
  ];
}

/** Options that have a compiler or a linker search for a file. */
const SEARCHES = [
  /^(?:-include|--?imacros|--(?:pre-)?include(?:=|$)|-optf|@)/,
  /^(?:-L|-T|--library|--?specs|-fplugin|-f(?:auto-profile|profile-\w*-?use))/,
  // A linked library may be static. System libraries are exempt, since they change with the
  // compiler, and `-lineinfo` is an NVRTC flag.
  /^-l(?!(?:c|m|mvec|dl|rt|pthread|atomic|g?omp|stdc\+\+|c\+\+|ineinfo)$)/,
];

const HEADER_FOLDERS =
  /^(?:-[IB]|-i(?:system|quote|dirafter|sysroot|withprefix)|--(?:include-|sysroot))/;

function readsFile(word: string): boolean {
  if (word.startsWith('-D')) return false;
  const value = word.startsWith('-') ? word.slice(word.indexOf('=') + 1) : word;
  return SEARCHES.some((form) => form.test(word)) || isFile(value);
}

/** Whether a build reads files that its cache key cannot cover. A compiler's command has flags too. */
export function dependsOnUnseenFiles(
  { hasUnreadHeaders, code }: { readonly hasUnreadHeaders: boolean; readonly code?: string },
  flags: readonly string[],
  compiler?: { readonly command: readonly string[] },
): boolean {
  // A launcher such as ccache has the compiler itself among its arguments.
  const own = compiler?.command.filter((word) => /^[-@]/.test(word)) ?? [];
  const words = unwrapFlags([...own, ...flags]);
  // Any folder that is searched may hold a header with the name of a standard one.
  const mayShadow =
    (code?.includes('#include') ?? true) && words.some((word) => HEADER_FOLDERS.test(word));
  return hasUnreadHeaders || mayShadow || words.some(readsFile);
}
