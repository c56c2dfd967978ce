import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Backend } from '@warpline/core';
import { runProgram } from '../cpu/processes.ts';
import { UnusableFolderError } from '../cpu/scratch.ts';

/** The arguments of the shim's `open` and `build`. */
export interface BuildArguments {
  readonly device: readonly [mode: string, properties: string];
  readonly kernel: readonly [
    prefix: string,
    cache: string,
    file: string,
    name: string,
    properties: string,
  ];
}

/** What child-main.ts is to do: load the shim, and then make a build if there is one. */
export interface ChildRequest {
  readonly backend: string;
  readonly shim: string;
  readonly build: BuildArguments | undefined;
}

/**
 * Runs libocca in a process of its own. Its compiler is not thread-safe, prints its errors, and
 * crashes on some sources. `log` is all that it printed.
 */
export async function inChild(
  backend: Backend,
  image: Buffer,
  folder: string,
  build?: BuildArguments,
): Promise<{ failure: string | undefined; log: string }> {
  const order: ChildRequest = { backend: backend.name, shim: join(folder, 'shim.so'), build };
  await writeFile(order.shim, image);
  const main = fileURLToPath(new URL('./child-main.js', import.meta.url));
  const { failure, stdout, stderr } = await runProgram(
    backend,
    [process.execPath, main, JSON.stringify(order)],
    // The parent's flags, such as a loader or an inspector's port, need not suit a child.
    {
      env: { NODE_OPTIONS: '', OCCA_COLOR_ENABLED: '0', TMPDIR: folder, ELECTRON_RUN_AS_NODE: '1' },
    },
  );
  const log = stdout + stderr;
  if (failure && /No space left on device|failed to map segment/.test(log))
    throw new UnusableFolderError(log.trim());
  return { failure, log };
}
