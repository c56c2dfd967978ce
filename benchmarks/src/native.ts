// Builds the peers in native/.
import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Backend } from '@warpline/core';
import { type OpenLibrary, openLibrary } from '@warpline/core/raw';
import { inBenchmarks } from './paths.ts';

export const CXX = process.env.CXX || 'c++';
const CC = process.env.CC || 'cc';
const TOOLKIT = process.env.CUDA_HOME || '/usr/local/cuda';

/** What a program on the CUDA driver needs. */
export const DRIVER_FLAGS = [
  '-O2',
  ...['include', 'targets/x86_64-linux/include'].map((folder) => `-I${join(TOOLKIT, folder)}`),
  ...['lib64/stubs', 'lib/stubs'].map((folder) => `-L${join(TOOLKIT, folder)}`),
  '-lcuda',
];

export async function buildNative(
  file: string,
  flags: readonly string[],
  output: string,
): Promise<void> {
  const args = [inBenchmarks(`native/${file}`), ...flags, '-o', output];
  await promisify(execFile)(file.endsWith('.c') ? CC : CXX, args).catch((cause) => {
    const gist = `${cause.stderr}`.match(/error.*/)?.[0] ?? cause.message;
    throw new Error(`${file} did not compile: ${gist}`, { cause });
  });
}

/** Builds a peer as a library, so that it can share a process and its memory with Warpline. */
export async function loadNative(
  backend: Backend,
  file: string,
  flags: readonly string[],
): Promise<OpenLibrary> {
  const folder = await mkdtemp(join(tmpdir(), 'warpline-peer-'));
  try {
    const library = join(folder, 'peer.so');
    await buildNative(file, ['-shared', '-fPIC', ...flags], library);
    return openLibrary(backend, file, [library]);
  } finally {
    await rm(folder, { recursive: true });
  }
}
