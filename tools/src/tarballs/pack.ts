import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../processes.ts';
import { type Package, root } from '../workspace.ts';

/** The repository's own pnpm. Only its `pack` turns `workspace:` into a version. */
export const PNPM = [process.execPath, join(root, 'node_modules/pnpm/bin/pnpm.cjs')];

export function tarballName({ id, manifest }: Package): string {
  return `warpline-${id}-${manifest.version}.tgz`;
}

/** tsc leaves the output of a deleted source behind. Only its files come with a declaration. */
function removeStaleOutput({ folder }: Package): void {
  const files = readdirSync(join(folder, 'dist'), { recursive: true, encoding: 'utf8' });
  for (const stem of files.flatMap((file) => /^(.*)\.d\.ts$/.exec(file)?.[1] ?? [])) {
    if (existsSync(join(folder, 'src', `${stem}.ts`))) continue;
    for (const ending of ['.d.ts', '.js'])
      rmSync(join(folder, 'dist', stem + ending), { force: true });
  }
}

/** Packs built packages into a folder. */
export async function pack(packages: readonly Package[], destination: string): Promise<void> {
  mkdirSync(destination, { recursive: true });
  packages.forEach(removeStaleOutput);
  const filters = packages.map(({ manifest }) => `--filter=${manifest.name}`);
  await run([...PNPM, ...filters, 'pack', '--pack-destination', destination], { cwd: root });
}
