import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fakeDriverPath, runScript } from '@warpline/testkit';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { scratch } from './scratch.ts';

const built = (name: string) => fileURLToPath(new URL(`../../${name}`, import.meta.url));

/** A project in which occa, cuda and cublas each reach a core of their own, as with two versions. */
function skewedProject(): string {
  const cwd = scratch({})('');
  const scope = join(cwd, 'node_modules/@warpline');
  const copy = (name: string, into: string) => {
    for (const part of ['package.json', 'dist'])
      cpSync(join(built(name), part), join(into, name, part), { recursive: true });
  };
  mkdirSync(scope, { recursive: true });
  symlinkSync(built('backend-ffi'), join(scope, 'backend-ffi'));
  for (const name of ['core', 'occa', 'cuda']) copy(name, scope);
  copy('core', join(scope, 'cuda/node_modules/@warpline'));
  symlinkSync(built('cublas'), join(scope, 'cublas'));
  return cwd;
}

describeWith('Two versions of Warpline in one project', [needs.compiler], () => {
  test('are named as the cause, and auto goes on to another mode', async () => {
    const script = `
      import { createCublas } from '@warpline/cublas';
      import { createContext } from '@warpline/cuda';
      import { createDevice } from '@warpline/occa';
      await createCublas(await createContext()).catch((error) => console.log(error.message));
      const { mode, selection } = await createDevice();
      console.log(mode, selection.passedOver[0].reason);`;
    const env = { WARPLINE_LIBRARY_PATH: fakeDriverPath(), WARPLINE_BACKEND: 'ffi' };
    const { stdout, stderr } = await runScript(script, { cwd: skewedProject(), env });
    expect(stdout, stderr).toMatch(
      /Context of another copy of Warpline.*\n(?!CUDA)\w+ .*different copies/,
    );
  });
});
