import { type Outcome, runScript } from '@warpline/testkit';
import { expect } from 'vitest';
import { CHURN, churned, LONG } from './churn.ts';
import type { Bench } from './modes.ts';

export const cwd = new URL('..', import.meta.url);

type Environment = Readonly<Record<string, string | undefined>>;

/** Runs a module, which has `createDevice`, in a process of its own. */
export const inChild = (script: string, env: Environment = {}): Promise<Outcome> =>
  runScript(`import { createDevice } from '@warpline/occa';\n${script}`, { cwd, env });

/** The start of a module that has `device`, `churn` built on it, and what `churn.ts` exports. */
export const preludeFor = ({ options }: Bench): string => `
  const { default: assert } = await import('node:assert/strict');
  const { setImmediate, setTimeout: sleep } = await import('node:timers/promises');
  const occa = await import(${JSON.stringify(new URL('dist/index.js', cwd))});
  const [options, CHURN, LONG] = ${JSON.stringify([options, CHURN, LONG])};
  ${churned}
  const device = await occa.createDevice(options);
  const churn = await device.buildKernel({ source: CHURN });`;

/** Runs `script` after that prelude. It must reach its end, with no warning. */
export async function expectToPass(
  bench: Bench,
  script: string,
  env: Environment = {},
): Promise<void> {
  const source = `${preludeFor(bench)}\n${script}\nconsole.log('passed');`;
  const outcome = await runScript(source, { cwd, env });
  expect(outcome, outcome.stderr).toEqual({ status: 0, stdout: 'passed\n', stderr: '' });
}
