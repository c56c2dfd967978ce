// A kernel is read from its function's text, which is whatever a compiler has made of the source.
import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { minify } from 'terser';
import { expect, onTestFinished, test, vi } from 'vitest';

const file = join(import.meta.dirname, 'fixtures/program.ts');
const text = await readFile(file, 'utf8');
const require = createRequire(import.meta.url);
const esbuild = createRequire(require.resolve('tsx'))('esbuild');

function expectSame(output: string): void {
  const [simulated, plain] = JSON.parse(output);
  expect(new Set(plain).size).toBeGreaterThan(8);
  expect(simulated).toEqual(plain);
}

async function runNode(...args: string[]): Promise<void> {
  expectSame(
    (await promisify(execFile)(process.execPath, args, { cwd: import.meta.dirname })).stdout,
  );
}

async function runText(code: string): Promise<void> {
  const folder = await mkdtemp(join(import.meta.dirname, '../node_modules/.compiled-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const entry = pathToFileURL(join(import.meta.dirname, '../dist/index.js')).href;
  await writeFile(join(folder, 'program.mjs'), code.replace('@warpline/kernel', entry));
  await runNode(join(folder, 'program.mjs'));
}

const transpiled = (target: string): string =>
  require('typescript').transpileModule(text, { compilerOptions: { target, module: 'esnext' } })
    .outputText;

test.each(['es2015', 'es2022'])('tsc, for %s', (target) => runText(transpiled(target)));

test('tsx', () => runNode('--import', 'tsx', file));

test.skipIf(!process.features.typescript)("Node's type stripping", () => runNode(file));

test('vitest', async () => {
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  await import('./fixtures/program.ts');
  expectSame(log.mock.calls[0][0]);
});

test.each([false, true])("esbuild's minifier, keeping names: %s", async (keepNames) => {
  await runText(
    (await esbuild.transform(text, { loader: 'ts', format: 'esm', minify: true, keepNames })).code,
  );
});

test('terser', async () => {
  await runText(
    (await minify(transpiled('es2022'), { module: true, compress: { passes: 3 } })).code,
  );
});
