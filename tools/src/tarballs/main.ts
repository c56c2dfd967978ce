// Packs each package into tarballs/, in place of what was there.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { publishedPackages, root } from '../workspace.ts';
import { pack, tarballName } from './pack.ts';

const hasAddon = existsSync(join(root, 'packages/backend-napi/build/Release/warpline.node'));
const packages = publishedPackages().filter(({ id }) => hasAddon || id !== 'backend-napi');
const destination = join(root, 'tarballs');
rmSync(destination, { recursive: true, force: true });
await pack(packages, destination);
for (const each of packages) console.log(join(destination, tarballName(each)));
