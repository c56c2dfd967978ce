// What a user may choose to install, what that must bring, and what must then work.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { fakeDriverPath } from '@warpline/testkit';
import { publicEntries, publishedPackages, root } from '../workspace.ts';
import type { Manager, Project } from './project.ts';
import { useReadme } from './readme.ts';

export interface Selection {
  readonly wanted: readonly string[];
  /** The other Warpline packages that it brings. Anything else but `THIRD_PARTY` is a fault. */
  readonly brings: readonly string[];
  readonly managers: readonly Manager[];
  /** Gives what it did, in a few words. */
  readonly use: (project: Project) => Promise<string>;
}

/** All that each package brings from outside Warpline, directly or not. */
export const THIRD_PARTY: Readonly<Record<string, readonly string[]>> = {
  'backend-ffi': ['koffi'],
  array: ['yauzl', 'pend', 'yazl', 'buffer-crc32'],
  cli: [
    ...['parse5', 'entities', 'undici', 'yauzl', 'pend'],
    ...['proper-lockfile', 'graceful-fs', 'retry', 'signal-exit'],
  ],
  kernel: ['acorn', 'eslint-scope', 'estraverse', '@types/estree'],
};

const BOTH = ['npm', 'pnpm'] as const;
const WITHOUT_ADDON = ['core', 'backend-ffi'];
const BASE = [...WITHOUT_ADDON, 'backend-napi'];

/** The doctor must use the addon, though the command does not depend on it directly. */
async function useCommand(project: Project): Promise<string> {
  const report = await project.run([project.bin('warpline'), 'doctor']);
  assert.match(report, /ok +napi +in use[\s\S]*ok +Serial/);
  return /^Kernels run in.*/m.exec(report)?.[0] ?? '';
}

/**
 * With no GPU the fake driver imitates the kernel, which shows that the install has all that a
 * launch needs. It cannot run `libraries`.
 */
const useCuda =
  (...libraries: string[]) =>
  async (project: Project): Promise<string> => {
    project.write(
      'count.mjs',
      "console.log((await (await import('@warpline/cuda')).listDevices()).length);",
    );
    const gpus = await project.run([process.execPath, 'count.mjs']).then(Number, () => 0);
    // With no PATH there is no compiler to lean on.
    if (gpus > 0) return project.runProgram('cuda.mjs', libraries, { env: { PATH: '' } });
    const WARPLINE_LIBRARY_PATH = [fakeDriverPath(), process.env.WARPLINE_LIBRARY_PATH]
      .filter(Boolean)
      .join(delimiter);
    const outcome = await project.runProgram('cuda.mjs', [], {
      env: { PATH: '', WARPLINE_LIBRARY_PATH },
    });
    return `${outcome.trim()}, since there is no GPU`;
  };

const useBackend =
  (name: string) =>
  async (project: Project): Promise<string> => {
    project.write(
      'saxpy.c',
      'void saxpy(int n, double a, double* x, double* y) { while (n--) y[n] += a * x[n]; }',
    );
    await project.run(['cc', '-shared', '-fPIC', 'saxpy.c', '-o', 'saxpy.so']);
    return project.runProgram('backend.mjs', [name]);
  };

/** The addon is the default, and FFI can be chosen in its place. */
async function useEitherBackend(project: Project): Promise<string> {
  await project.runProgram('okl.mjs', ['ffi'], { env: { WARPLINE_BACKEND: 'ffi' } });
  return project.runProgram('okl.mjs', ['napi']);
}

/** A binary for another machine must give way to FFI, and the documented command must mend it. */
async function rebuildAddon(project: Project): Promise<string> {
  await useEitherBackend(project);
  const binary = 'node_modules/@warpline/backend-napi/build/Release/warpline.node';
  const bytes = readFileSync(join(project.folder, binary));
  const ELF_MACHINE = 18;
  writeFileSync(join(project.folder, binary), bytes.fill(0, ELF_MACHINE, ELF_MACHINE + 2));
  await project.runProgram('okl.mjs', ['ffi']);
  await assert.rejects(
    project.runProgram('okl.mjs', ['napi'], { env: { WARPLINE_BACKEND: 'napi' } }),
    /does not load on this machine[\s\S]*rebuild\.mjs/,
  );
  await project.run([project.bin('warpline-build-addon')]);
  return `built the addon from source, and ${await project.runProgram('okl.mjs', ['napi'])}`;
}

/** The slowest come first. */
export const selections: readonly Selection[] = [
  { wanted: ['occa', 'backend-napi'], brings: WITHOUT_ADDON, managers: ['npm'], use: rebuildAddon },
  {
    wanted: publishedPackages().map(({ id }) => id),
    brings: [],
    managers: BOTH,
    use: async (project) => `${await useReadme(project)}. ${await useCommand(project)}`,
  },
  {
    wanted: ['array'],
    brings: [...BASE, 'cuda', 'fusion', 'kernel', 'occa'],
    managers: BOTH,
    use: (project) => project.runProgram('array.mjs', []),
  },
  { wanted: ['occa'], brings: BASE, managers: BOTH, use: useEitherBackend },
  // The addon is optional: a machine that cannot build it packs no tarball of it.
  {
    wanted: ['occa', 'backend-ffi'],
    brings: ['core'],
    managers: BOTH,
    use: (project) => project.runProgram('okl.mjs', ['ffi']),
  },
  { wanted: ['cuda'], brings: BASE, managers: BOTH, use: useCuda() },
  {
    wanted: ['kernel'],
    brings: [...BASE, 'cuda', 'fusion'],
    managers: BOTH,
    use: (project) => project.runProgram('kernel.mjs', [], { env: { PATH: '' } }),
  },
  { wanted: ['fusion'], brings: [...BASE, 'cuda'], managers: ['npm'], use: useCuda() },
  {
    wanted: ['cli'],
    brings: [...BASE, 'cuda', 'nccl', 'occa'],
    managers: BOTH,
    use: useCommand,
  },
  ...['cublas', 'cudnn', 'cufft', 'cusolver', 'cusparse', 'nccl'].flatMap((id): Selection[] => {
    const brings = id === 'cudnn' ? [...BASE, 'fusion'] : BASE;
    return [
      { wanted: [id], brings: [...brings, 'cuda'], managers: ['npm'], use: useCuda(id) },
      // pnpm lets a program import only what its project names.
      { wanted: ['cuda', id], brings, managers: ['pnpm'], use: useCuda(id) },
    ];
  }),
  ...['ffi', 'napi'].flatMap((name): Selection[] => [
    { wanted: [`backend-${name}`], brings: ['core'], managers: ['npm'], use: useBackend(name) },
    { wanted: ['core', `backend-${name}`], brings: [], managers: ['pnpm'], use: useBackend(name) },
  ]),
];

/** The latest commit as one package, where `@warpline/cuda` is `warpline/cuda`. */
export async function useGitInstall(project: Project): Promise<string> {
  await project.installFromGit(`git+${pathToFileURL(root).href.replace(/\/$/, '')}`);
  const entries = publishedPackages().flatMap(publicEntries);
  await project.importAll(entries.map(({ specifier }) => specifier.slice(1)));
  project.write('k.cu', '__global__ void k(float* x) {}');
  const declarations = await project.run([project.bin('warpline'), 'types', 'k.cu', '-o', '-']);
  assert.match(declarations, /from 'warpline\/cuda'/);
  await project.runProgram('okl.mjs', ['napi'], { scope: 'warpline' });
  return useReadme(project, 'warpline');
}
