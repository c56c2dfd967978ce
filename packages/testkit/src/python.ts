import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

const cache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
/** Where `.ci/install` puts what it provides. */
export const ciPrefixes: string = join(cache, 'warpline-ci');

/** `PYTHON`, else the interpreter in that prefix of `.ci/install`, else `python3`. */
function pythonOf(prefix: string): string {
  const installed = join(ciPrefixes, prefix, 'bin/python');
  return process.env.PYTHON || (existsSync(installed) ? installed : 'python3');
}

/** The interpreter for comparisons with NumPy. */
export const pythonPath: string = pythonOf('numpy');
/** The interpreter for comparisons with PyTorch. */
export const pytorchPath: string = pythonOf('pytorch');

/** Whether `pythonPath` runs and has NumPy 2. */
export function hasNumPy(): boolean {
  const { stdout } = spawnSync(pythonPath, ['-c', 'import numpy; print(numpy.__version__)']);
  return String(stdout).startsWith('2.');
}

/** Whether an interpreter runs and has the modules. Some take seconds to import, so it only looks. */
export function hasModules(python: string, ...modules: string[]): boolean {
  const code = 'import importlib.util as u, sys; assert all(map(u.find_spec, sys.argv[1:]))';
  return spawnSync(python, ['-c', code, ...modules]).status === 0;
}
