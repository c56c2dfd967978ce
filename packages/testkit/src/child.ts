import { execFile } from 'node:child_process';

export interface Outcome {
  /** The exit code, or the signal that ended the process. */
  readonly status: number | string;
  readonly stdout: string;
  readonly stderr: string;
}

export interface ChildOptions {
  /** Package names in the code resolve from here. */
  readonly cwd?: string | URL;
  /** Added to this process's environment. */
  readonly env?: Readonly<Record<string, string | undefined>>;
}

/** Runs plain Node in a child process, and kills it after 100 s. */
export function runNode(
  args: readonly string[],
  { cwd, env }: ChildOptions = {},
): Promise<Outcome> {
  const options = {
    cwd,
    env: { ...process.env, ...env },
    timeout: 100_000,
    killSignal: 'SIGKILL' as const,
  };
  return new Promise((resolve) => {
    execFile(process.execPath, args, options, (error, stdout, stderr) => {
      resolve({ status: error ? (error.signal ?? error.code ?? 1) : 0, stdout, stderr });
    });
  });
}

/** Runs the source of an ES module in a child process. */
export function runScript(source: string, options?: ChildOptions): Promise<Outcome> {
  return runNode(['--input-type=module', '--eval', source], options);
}
