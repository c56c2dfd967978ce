import { readFileSync } from 'node:fs';

/** This package's version, which is that of all Warpline packages. */
export function warplineVersion(): string {
  return JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8')).version;
}
