import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { runNode } from '@warpline/testkit';
import { onTestFinished } from 'vitest';

export const program = join(import.meta.dirname, '../bin/warpline.js');

/** A user's folder with the sample kernels and `files` in it, which lasts for one test. */
export function createProject(files: Record<string, string | Uint8Array> = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'warpline cli é '));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync(join(import.meta.dirname, 'kernels'), folder, { recursive: true });
  const path = (name: string): string => join(folder, name);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), content);
  }
  return {
    folder,
    path,
    read: (name: string): string => readFileSync(path(name), 'utf8'),
    /** Runs the built command there. `line` is split at spaces. */
    warpline: (line: string, env = {}) =>
      runNode([program, ...line.split(' ').filter(Boolean)], { cwd: folder, env }),
  };
}
