// Runs Linux programs for tools/programs/relay.mjs, which runs under Wine.
import { execFile } from 'node:child_process';
import { readFileSync, renameSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** A path as Wine's programs write it. */
export const inWine = (path: string): string => `Z:${path.replaceAll('/', '\\')}`;

const outOfWine = (word: string): string =>
  word.replace(/Z:(\\.*)/, (_, path: string) => path.replaceAll('\\', '/'));

/** Serves the requests that appear in a folder, until the result is called. */
export function serveRelay(folder: string): () => void {
  const watcher = watch(folder, (_, name) => {
    if (!name?.endsWith('.request')) return;
    const stem = join(folder, name.replace(/\.request$/, ''));
    const command: string[] = JSON.parse(readFileSync(join(folder, name), 'utf8'));
    const [program, ...args] = command.map(outOfWine);
    execFile(program as string, args, (error, stdout, stderr) => {
      writeFileSync(stem, JSON.stringify({ status: error ? 1 : 0, stdout, stderr }));
      renameSync(stem, `${stem}.reply`);
    });
  });
  return () => watcher.close();
}
