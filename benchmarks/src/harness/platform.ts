import { availableParallelism, cpus, machine, type } from 'node:os';
import { CXX } from '../native.ts';
import type { Lab } from './lab.ts';
import { runProgram } from './program.ts';

async function firstLine(program: string, ...args: string[]): Promise<string | undefined> {
  const output = await runProgram({ program, args }).catch(() => undefined);
  return output?.text.split('\n')[0];
}

/** The machine and every version that bears on the figures, as far as they can be found. */
export async function describePlatform(lab: Lab): Promise<Record<string, string>> {
  const { GPU, ...versions } = await lab.describe();
  const parts = {
    GPU,
    Driver:
      GPU && (await firstLine('nvidia-smi', '--query-gpu=driver_version', '--format=csv,noheader')),
    CPU: `${cpus()[0]?.model.trim()}, ${availableParallelism()} threads`,
    System: `${type()} ${machine()}`,
    Node: process.versions.node,
    'C++ compiler': await firstLine(CXX, '--version'),
    ...versions,
  };
  return Object.fromEntries(
    Object.entries(parts).filter((entry): entry is [string, string] => Boolean(entry[1])),
  );
}
