import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const compiler = process.env.CC ?? 'cc';

export function hasCCompiler(): boolean {
  return process.platform !== 'win32' && spawnSync(compiler, ['--version']).status === 0;
}

/** Compiles a C file in native/, or a folder of them, into a shared library called `fileName`, once. */
export function buildFixture(source: string, fileName: string, defines: string[] = []): string {
  const input = fileURLToPath(new URL(`../native/${source}`, import.meta.url));
  const files = source.endsWith('.c')
    ? [input]
    : readdirSync(input).map((name) => join(input, name));
  const version = createHash('sha256')
    .update(`${files.map((file) => readFileSync(file))}${defines}`)
    .digest('hex');
  const output = fileURLToPath(
    new URL(`../build/${version.slice(0, 12)}/${fileName}`, import.meta.url),
  );
  if (!existsSync(output)) {
    mkdirSync(dirname(output), { recursive: true });
    const part = `${output}.${process.pid}`;
    const flags = ['-shared', '-fPIC', '-O1', ...defines.map((name) => `-D${name}`)];
    execFileSync(compiler, [...flags, ...files.filter((file) => file.endsWith('.c')), '-o', part]);
    renameSync(part, output);
  }
  return output;
}
