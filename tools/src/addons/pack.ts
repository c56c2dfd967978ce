import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { run } from '../processes.ts';
import { pack, tarballName } from '../tarballs/pack.ts';
import { manifestIn, type Package, publishedPackages, root } from '../workspace.ts';
import { compileAddon } from './compile.ts';
import { packageNameOf, TARGETS, type Target } from './targets.ts';

const backend = publishedPackages().find(({ id }) => id === 'backend-napi') as Package;
const { version } = backend.manifest;

const writeManifest = (folder: string, manifest: object): void =>
  writeFileSync(join(folder, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);

async function packFolder(folder: string, destination: string): Promise<string> {
  const command = [
    'npm',
    'pack',
    '--ignore-scripts',
    '--silent',
    '--pack-destination',
    destination,
  ];
  return join(destination, (await run(command, { cwd: folder })).trim());
}

async function packPlatform(target: Target, scratch: string, destination: string): Promise<string> {
  const folder = mkdtempSync(join(scratch, 'platform-'));
  await compileAddon(target, join(folder, 'warpline.node'), scratch);
  cpSync(join(root, 'LICENSE'), join(folder, 'LICENSE'));
  writeManifest(folder, {
    name: packageNameOf(target),
    version,
    description: `The binary of @warpline/backend-napi for ${target.os}-${target.cpu}`,
    license: 'MIT',
    main: 'warpline.node',
    files: ['warpline.node'],
    os: [target.os],
    cpu: [target.cpu],
    ...(target.os === 'linux' && { libc: ['glibc'] }),
  });
  return packFolder(folder, destination);
}

/**
 * The backend with no binary, and each platform's package as an optional dependency. The clone's own
 * manifest cannot name those, since every install would then ask a registry for them.
 */
async function packBackend(
  scratch: string,
  destination: string,
  targets: readonly Target[],
): Promise<string> {
  await pack([backend], scratch);
  await run(['tar', '-xzf', tarballName(backend)], { cwd: scratch });
  const folder = join(scratch, 'package');
  rmSync(join(folder, 'build'), { recursive: true });
  const optionalDependencies = Object.fromEntries(
    targets.map((each) => [packageNameOf(each), version]),
  );
  writeManifest(folder, { ...manifestIn(folder), optionalDependencies });
  return packFolder(folder, destination);
}

/** Packs the addon as a registry is to have it. Gives each tarball by its package's name, the backend's last. */
export async function packAddons(
  destination: string,
  targets = TARGETS,
): Promise<Map<string, string>> {
  mkdirSync(destination, { recursive: true });
  const scratch = mkdtempSync(join(tmpdir(), 'warpline-addons-'));
  try {
    const tarballs = new Map<string, string>();
    for (const target of targets)
      tarballs.set(packageNameOf(target), await packPlatform(target, scratch, destination));
    return tarballs.set(backend.manifest.name, await packBackend(scratch, destination, targets));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
