import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));

export interface PackageManifest {
  readonly name: string;
  readonly version: string;
  readonly private?: boolean;
  /** Whether it is published only to serve the other packages, and has no API for users. */
  readonly internal?: boolean;
  readonly exports?: Readonly<Record<string, { readonly types: string }>>;
  readonly scripts?: Readonly<Record<string, string>>;
  readonly dependencies?: Readonly<Record<string, string>>;
}

export interface Package {
  /** Its name without the scope. */
  readonly id: string;
  readonly folder: string;
  readonly manifest: PackageManifest;
}

export function manifestIn(folder: string): PackageManifest {
  return JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
}

export function publishedPackages(): Package[] {
  return readdirSync(join(root, 'packages'))
    .map((id) => ({ id, folder: join(root, 'packages', id) }))
    .map((each) => ({ ...each, manifest: manifestIn(each.folder) }))
    .filter(({ manifest }) => !manifest.private);
}

/** The entries that users may import, such as `@warpline/cuda/raw`, with their declarations. */
export function publicEntries({
  folder,
  manifest,
}: Package): { specifier: string; types: string }[] {
  return Object.entries(manifest.exports ?? {})
    .filter(([subpath]) => !manifest.internal && !subpath.startsWith('./internal'))
    .map(([subpath, { types }]) => ({
      specifier: manifest.name + subpath.slice(1),
      types: join(folder, types),
    }));
}
