import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

/** A folder of files that lasts for the present test. Returns what gives a path inside it. */
export function scratch(
  files: Readonly<Record<string, string | Uint8Array>> = {},
  { spaced = true } = {},
): (name: string) => string {
  const folder = mkdtempSync(join(tmpdir(), spaced ? 'occa test ' : 'occa-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content, { mode: 0o700 });
  }
  return (name) => join(folder, name);
}
