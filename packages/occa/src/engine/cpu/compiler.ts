import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { type Backend, LoadError, WarplineError } from '@warpline/core';
import { cacheKey, readCache, writeCache } from '@warpline/core/internal';
import { commandOf } from '../../flags.ts';
import { once } from '../building.ts';
import { LIBRARY_FILE, loadImage } from './loading.ts';
import { runProgram } from './processes.ts';
import { inScratch, UnusableFolderError } from './scratch.ts';
import { loadRuntimesOf } from './windows-loader.ts';

/** A C++ compiler that has been seen to run. */
export interface Compiler {
  /** The program, and any arguments that were named with it. */
  readonly command: readonly string[];
  readonly version: string;
}

/** Thrown where the compiler ran and refused the source. */
export class CompilerRefusal extends Error {}

const USUAL_COMPILERS = ['c++', 'g++', 'clang++', 'zig c++'];

const windows = process.platform === 'win32';

const STANDARD = '-std=c++17';

const FLAGS = [
  ...['-O3', '-shared', '-fsigned-char', '-fno-math-errno'],
  // Every DLL is so, and Clang refuses `-fPIC` for one.
  ...(windows ? [] : ['-fPIC', '-fvisibility=hidden']),
  // Turn a missing return or an undefined symbol into a build error, not a crash at run time.
  ...['-Werror=return-type', ...(process.platform === 'linux' ? ['-Wl,-z,defs'] : [])],
];

const compilers = new Map<string, Promise<Compiler>>();

/** The compiler that was named, else that of `OCCA_CXX` or `CXX`, else the first usual one. */
export function findCompiler(backend: Backend, named: string | undefined): Promise<Compiler> {
  const chosen = named ?? (process.env.OCCA_CXX || process.env.CXX || undefined);
  const candidates = chosen === undefined ? USUAL_COMPILERS : [chosen];
  return once(compilers, cacheKey(candidates, process.env.PATH), async () => {
    const failures: string[] = [];
    for (const candidate of candidates) {
      const command = commandOf(candidate);
      const { failure, stdout, stderr } = await runProgram(backend, [...command, '--version']);
      if (failure) {
        failures.push(`${candidate}: ${stderr.trim() || failure}`);
        continue;
      }
      if (windows) loadRuntimesOf(backend, command[0] as string);
      return { command, version: stdout };
    }
    const example = windows ? "such as MinGW-w64's g++ or Zig" : 'as with `apt install g++`';
    const remedy = `Install one, ${example}, or name it in CXX or the \`compiler\` property.`;
    throw new LoadError('The CPU modes need a C++ compiler, and none works.', failures, remedy);
  });
}

export interface LibraryRequest {
  readonly compiler: Compiler;
  readonly code: string;
  /** By default C++, which a C++ compiler can be told to leave. */
  readonly language?: 'c' | 'c++';
  readonly compilerFlags: readonly string[];
  readonly linkerFlags: readonly string[];
  readonly cacheable: boolean;
}

function compileLibrary(backend: Backend, request: LibraryRequest): Promise<Buffer> {
  const { compiler, code, language, compilerFlags, linkerFlags } = request;
  return inScratch(backend, async (folder) => {
    const [source, output] = [join(folder, 'kernel.cpp'), join(folder, LIBRARY_FILE)];
    await writeFile(source, code);
    // The generated code needs C++14, in which older code means the same.
    const flags = compilerFlags.filter((flag) => !/^-std=\w+\+\+(?:98|03|0x|11)$/.test(flag));
    const input =
      language === 'c' ? [...flags, '-xc', source, '-xnone'] : [STANDARD, ...flags, source];
    const command = [...compiler.command, ...FLAGS, ...input, '-o', output, ...linkerFlags];
    // The compiler's own files go there too, and so are deleted even if it is killed.
    const env = { [windows ? 'TMP' : 'TMPDIR']: folder };
    const { failure, stderr } = await runProgram(backend, command, { env });
    if (!failure && existsSync(output)) return readFile(output);
    if (stderr.includes('No space left on device'))
      throw new UnusableFolderError('the disk is full');
    if (failure && stderr) throw new CompilerRefusal(stderr);
    throw new WarplineError(
      'COMPILE_FAILED',
      `The compiler ${compiler.command.join(' ')} made no library: ${failure ?? 'check its flags'}`,
    );
  });
}

/**
 * The part of a cache key that identifies the machine, with its CPU model under `-march=native`.
 */
export function targetOf(flags: readonly string[]): unknown {
  const tuned = flags.some((flag) => flag.endsWith('=native'));
  return [process.platform, process.arch, tuned && cpus()[0]?.model];
}

/** The latest builds, so that the kernels of one source are compiled once even with no disk cache. */
const images = new Map<string, Promise<Buffer>>();
const MOST_IMAGES = 64;

/** The bytes of a shared library, from the cache if they are there. */
export async function libraryImage(backend: Backend, request: LibraryRequest): Promise<Buffer> {
  const { compiler, code, language, compilerFlags, linkerFlags, cacheable } = request;
  if (!cacheable) return compileLibrary(backend, request);
  const target = targetOf([...compiler.command, ...compilerFlags]);
  const flags = [language === 'c' || STANDARD, FLAGS, compilerFlags, linkerFlags];
  const key = cacheKey('occa library', compiler, flags, target, code);
  const image = once(images, key, () => throughCache(key, () => compileLibrary(backend, request)));
  if (images.size > MOST_IMAGES) images.delete(images.keys().next().value as string);
  return image;
}

/** The bytes that are cached under `key`, or else those of `make`, which are then stored. */
export async function throughCache(key: string, make: () => Promise<Buffer>): Promise<Buffer> {
  const cached = await readCache(key);
  if (cached) return cached;
  const made = await make();
  await writeCache(key, made);
  return made;
}

const OPENMP_PROBE = '#include <omp.h>\nint threads() { return omp_get_max_threads(); }\n';

export const OPENMP_FLAGS: readonly string[] = ['-fopenmp'];

/** Throws a `LoadError` where a compiler cannot build OpenMP code that loads. */
export async function checkOpenMp(backend: Backend, compiler: Compiler): Promise<void> {
  const probe = { code: OPENMP_PROBE, compilerFlags: OPENMP_FLAGS, linkerFlags: [] };
  const image = await libraryImage(backend, { ...probe, compiler, cacheable: true }).catch(
    (error) => {
      if (!(error instanceof CompilerRefusal)) throw error;
      const complaint =
        error.message.split('\n').find((line) => /error|cannot/.test(line)) ?? error.message;
      throw new LoadError(
        'The C++ compiler cannot build OpenMP code.',
        [`${compiler.command.join(' ')}: ${complaint}`],
        'Install its OpenMP library (libgomp or libomp), or name another compiler in CXX.',
      );
    },
  );
  (await loadImage(backend, image)).refCount.release();
}
