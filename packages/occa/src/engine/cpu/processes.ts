import { type ExecFileOptions, execFile } from 'node:child_process';
import { availableParallelism } from 'node:os';
import type { Backend } from '@warpline/core';
import { spawnOwned } from '@warpline/core/internal';

/** How a program ended. */
export interface Ending {
  /** Why it failed, in a few words; undefined where it did not. */
  readonly failure: string | undefined;
  readonly stdout: string;
  readonly stderr: string;
}

const waiting: (() => void)[] = [];
let running = 0;

function reasonOf(error: { code?: unknown; signal?: unknown; message: string }): string {
  if (error.code === 'ENOENT') return 'not found';
  if (typeof error.code === 'number') return `ended with status ${error.code}`;
  return error.signal ? `ended with ${error.signal}` : error.message;
}

function start(
  backend: Backend,
  [program, ...args]: readonly string[],
  options: ExecFileOptions,
): Promise<Ending> {
  // Its messages are parsed, so they must not be translated.
  const env = { ...process.env, ...options.env, LC_ALL: 'C' };
  return new Promise<Ending>((resolve) => {
    const all = {
      ...options,
      env,
      windowsHide: true,
      encoding: 'utf8',
      maxBuffer: 2 ** 26,
    } as const;
    spawnOwned(backend, () =>
      execFile(program as string, args, all, (error, stdout, stderr) => {
        resolve({ failure: error ? reasonOf(error) : undefined, stdout, stderr });
      }),
    );
  }).catch((error) => ({ failure: reasonOf(error), stdout: '', stderr: '' }));
}

/** Runs a program, with no shell. Compilers are large, so only one runs for each core. */
export async function runProgram(
  backend: Backend,
  command: readonly string[],
  options: Pick<ExecFileOptions, 'env'> = {},
): Promise<Ending> {
  if (running < availableParallelism()) running++;
  else await new Promise<void>((resolve) => waiting.push(resolve));
  try {
    return await start(backend, command, options);
  } finally {
    const next = waiting.shift();
    if (next) next();
    else running--;
  }
}
