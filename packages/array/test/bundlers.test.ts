import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runNode } from '@warpline/testkit';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { build } from 'rolldown';
import { expect, onTestFinished, test } from 'vitest';

const PROGRAM = `import('@warpline/array')
    .then(({ createArrays }) => createArrays({ device: 'cpu' }))
    .then((np) => np.sum(np.asarray([1, 2, 3])).item())
    .then(console.log, (error) => console.log(error.code, error.message));`;

/** What the program prints once Vite's bundler has made one file of it. */
async function printedByBundle(format: 'esm' | 'cjs', external?: RegExp): Promise<string> {
  // Inside this package, so that the program can import it by name.
  const parent = join(import.meta.dirname, '../build');
  mkdirSync(parent, { recursive: true });
  const folder = mkdtempSync(join(parent, 'bundle-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [input, file] = [
    join(folder, 'main.js'),
    join(folder, format === 'esm' ? 'out.mjs' : 'out.cjs'),
  ];
  writeFileSync(input, PROGRAM);
  await build({
    input,
    external,
    platform: 'node',
    logLevel: 'silent',
    output: { file, format, codeSplitting: false },
  });
  const { stdout, stderr } = await runNode([file]);
  return stdout + stderr;
}

describeWith('a bundled program', [needs.compiler], () => {
  test.each(['esm', 'cjs'] as const)(
    'in %s fails with the setting that cures it',
    async (format) => {
      expect(await printedByBundle(format)).toMatch(
        /^LOAD_FAILED Warpline has been bundled.*--external:@warpline\/\*/s,
      );
    },
  );

  test('runs where the packages are left out of it', async () => {
    expect(await printedByBundle('esm', /^@warpline\//)).toBe('6\n');
  });
});
