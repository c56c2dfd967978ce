import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { type Backend, LoadError, type NativeLibrary } from '@warpline/core';
import { cacheKey } from '@warpline/core/internal';
import { once } from '../building.ts';
import { type Compiler, CompilerRefusal, findCompiler, libraryImage } from '../cpu/compiler.ts';
import { loadResident } from '../cpu/loading.ts';
import { inScratch } from '../cpu/scratch.ts';
import { inChild } from './child.ts';
import { findLibocca, type LiboccaInstallation, stampOf } from './installation.ts';
import { Shim } from './shim.ts';

const SHIM_SOURCES = [
  new URL('../../../native/libocca-repairs.cpp', import.meta.url),
  new URL('../../../native/libocca-shim.cpp', import.meta.url),
];

/** An installation, with a shim that has been seen to load. */
export interface Libocca extends LiboccaInstallation {
  /** Differs for any other installation. */
  readonly key: string;
  readonly image: Buffer;
  /** What the loader knows the shim by, once it is loaded. Only Linux has one. */
  readonly soname: string | undefined;
}

async function compileShim(
  backend: Backend,
  { path, includeDirectory }: LiboccaInstallation,
  key: string,
  compiler: Compiler,
): Promise<Pick<Libocca, 'image' | 'soname'>> {
  const sources = await Promise.all(SHIM_SOURCES.map((source) => readFile(source, 'utf8')));
  const code = `// ${key}\n${sources.join('')}`;
  const soname = process.platform === 'linux' ? `libwarpline-occa-${cacheKey(code)}.so` : undefined;
  const naming = soname ? [`-Wl,-soname,${soname}`] : [];
  try {
    const image = await libraryImage(backend, {
      compiler,
      code,
      compilerFlags: ['-O1', `-I${includeDirectory}`],
      linkerFlags: [path, '-Xlinker', '-rpath', '-Xlinker', dirname(path), '-ldl', ...naming],
      cacheable: true,
    });
    return { image, soname };
  } catch (error) {
    if (!(error instanceof CompilerRefusal)) throw error;
    throw new LoadError(
      `The calls into libocca could not be compiled with ${compiler.command.join(' ')}.`,
      [
        path,
        ...error.message
          .split('\n')
          .filter((line) => /error|undefined/.test(line))
          .slice(0, 5),
      ],
      'Check that the headers belong to the library, and name the compiler that built it in CXX.',
    );
  }
}

const prepared = new Map<string, Promise<Libocca>>();

/** Finds libocca, and compiles the shim for it unless that is cached. */
export async function prepareLibocca(
  backend: Backend,
  named: string | undefined,
): Promise<Libocca> {
  const installation = findLibocca();
  const compiler = await findCompiler(backend, named);
  const key = cacheKey(stampOf(installation));
  return once(prepared, key, async () => {
    const { image, soname } = await compileShim(backend, installation, key, compiler);
    // Try loading in a child first: libocca throws while loading if, for example, its configuration
    // is malformed, and that ends the process.
    const { failure, log } = await inScratch(backend, (folder) => inChild(backend, image, folder));
    if (!failure) return { ...installation, key, image, soname };
    throw new LoadError(
      `libocca could not be loaded: a process that tried ${failure}.`,
      [`${installation.path}: ${log.trim()}`],
      "Check the libraries that it needs, and the JSON in OCCA_CONFIG or its cache's config.json.",
    );
  });
}

/** libocca is bound to the first copy that is loaded, so all threads and backends must use that one. */
async function openShim(backend: Backend, { image, soname }: Libocca): Promise<NativeLibrary> {
  if (!soname) return loadResident(backend, image);
  try {
    return backend.open(soname);
  } catch {
    await loadResident(backend, image);
    return backend.open(soname);
  }
}

export async function loadShim(backend: Backend, libocca: Libocca): Promise<Shim> {
  return new Shim(backend, await openShim(backend, libocca));
}
