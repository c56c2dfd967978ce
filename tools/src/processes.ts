import { execFile } from 'node:child_process';
import { availableParallelism } from 'node:os';

export interface RunOptions {
  readonly cwd: string;
  /** Added to this process's environment. */
  readonly env?: Readonly<Record<string, string | undefined>>;
}

const TIMEOUT_MS = 600_000;

/** Runs a program and gives what it printed. Rejects, with all its output, where it fails. */
export function run(
  [program, ...args]: readonly string[],
  { cwd, env }: RunOptions,
): Promise<string> {
  // `npm run` describes this repository in such variables, which would mislead npm elsewhere.
  const inherited = Object.entries(process.env).filter(
    ([name]) =>
      !/^(npm_(package|lifecycle|command|execpath|config_(local_prefix|user_agent))|INIT_CWD)/.test(
        name,
      ),
  );
  const options = {
    cwd,
    env: { ...Object.fromEntries(inherited), ...env },
    timeout: TIMEOUT_MS,
    maxBuffer: 2 ** 26,
  };
  return new Promise((resolve, reject) => {
    execFile(program as string, args, options, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      const how = error.signal ?? error.code;
      reject(new Error(`\`${[program, ...args].join(' ')}\` failed (${how}).\n${stdout}${stderr}`));
    });
  });
}

/** Works through the items in order, as many at once as there are cores. */
export async function inParallel<T>(
  items: readonly T[],
  work: (item: T) => Promise<void>,
): Promise<void> {
  const queue = items.values();
  const worker = async (): Promise<void> => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: availableParallelism() }, worker));
}
