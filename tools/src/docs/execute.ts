// Runs a page's commands and snippets. It needs no TypeScript compiler.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { build } from 'rolldown';
import { run } from '../processes.ts';
import { root } from '../workspace.ts';
import { expectedOutput, missingOutput } from './output.ts';
import type { Command, PageFolder, Snippet } from './page.ts';

export interface Outcome {
  /** Such as `docs/kernels.md:12`. */
  readonly place: string;
  /** A snippet that threw for want of a GPU or of libocca has that as its status. */
  readonly status: 'passed' | 'failed' | 'needs a GPU' | 'needs libocca';
  readonly message: string;
}

type Environment = Readonly<Record<string, string>>;

const CLI = join(root, 'packages/cli/bin/warpline.js');
const RUNNER = join(root, 'tools/dist/docs/runner.js');
const LACKS_GPU = /The NVIDIA driver could not be loaded|There is no device 0/;
const LACKS_LIBOCCA = /LoadError: libocca/;
/** The ranks of a snippet are all on this machine, so NCCL is kept to loopback. */
const LOOPBACK = { NCCL_SOCKET_IFNAME: 'lo', NCCL_IB_DISABLE: '1' };

/** Gives what the command printed, and rejects where it fails. */
export function runCommand({ args }: Command, cwd: string, env: Environment): Promise<string> {
  return run(['sh', '-c', `"$0" "$1" ${args}`, process.execPath, CLI], { cwd, env });
}

function judge({ place, code }: Snippet, printed: string, error: string): Outcome {
  if (LACKS_GPU.test(error)) return { place, status: 'needs a GPU', message: error };
  if (LACKS_LIBOCCA.test(error)) return { place, status: 'needs libocca', message: error };
  if (error) return { place, status: 'failed', message: error };
  const missing = missingOutput(expectedOutput(code), printed);
  return missing === undefined
    ? { place, status: 'passed', message: printed }
    : { place, status: 'failed', message: `It does not print "${missing}", but:\n${printed}` };
}

/** Runs a page's snippets in order, in plain Node. Rejects where that process crashes or hangs. */
export async function runSnippets(
  { folder, snippets }: PageFolder,
  env: Environment,
): Promise<Outcome[]> {
  if (snippets.length === 0) return [];
  await build({
    input: snippets.map(({ path }) => path),
    external: /^(@warpline\/|node:)/,
    platform: 'node',
    tsconfig: false,
    treeshake: false,
    // Node 20 lacks `using`.
    transform: { target: 'es2022' },
    output: { dir: folder },
  });
  const separator = randomUUID();
  const files = snippets.map(({ path }) => path.replace(/ts$/, 'js'));
  const output = await run([process.execPath, RUNNER, separator, ...files], {
    cwd: folder,
    env: { ...LOOPBACK, ...env },
  });
  const parts = output.split(separator);
  return snippets.map((snippet, index) =>
    judge(snippet, parts[2 * index] ?? '', parts[2 * index + 1] ?? 'The process ended inside it.'),
  );
}
