#!/usr/bin/env node
// The `warpline` command of the root package: that of a clone, or else that of an install's bundle.
import { existsSync } from 'node:fs';

const inClone = new URL('../packages/cli/', import.meta.url);
const inBundle = new URL('../bundle/node_modules/@warpline/cli/', import.meta.url);
const home = existsSync(inClone) ? inClone : inBundle;
if (existsSync(new URL('dist/main.js', home))) {
  await import(new URL('bin/warpline.js', home).href);
} else {
  console.error('Warpline has not been built. Run `npm run build` in its folder.');
  process.exitCode = 1;
}
