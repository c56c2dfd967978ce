#!/usr/bin/env node
// `warpline-build-addon`: replaces the binary of an installed package with one built from source.
// The build tools go into a temporary folder, so that those who never run this do not get them.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compileAddon, obstacle } from './toolchain.mjs';

const USAGE = `Usage: warpline-build-addon

Builds the addon of @warpline/backend-napi for this machine. It needs CMake, make and a C++17
compiler, and fetches cmake-js and node-addon-api with npm.`;
const BINARY = 'build/Release/warpline.node';
const home = fileURLToPath(new URL('..', import.meta.url));

/** @param {string} scratch */
function buildIn(scratch) {
  const { binary, devDependencies } = JSON.parse(readFileSync(join(home, 'package.json'), 'utf8'));
  const tools = ['cmake-js', 'node-addon-api'].map((name) => [name, devDependencies[name]]);
  const manifest = { private: true, binary, dependencies: Object.fromEntries(tools) };
  writeFileSync(join(scratch, 'package.json'), JSON.stringify(manifest));
  for (const source of ['native', 'CMakeLists.txt'])
    cpSync(join(home, source), join(scratch, source), { recursive: true });

  // The last flags undo what an npm that is running this script may have left in the environment.
  const flags = [
    '--ignore-scripts',
    '--no-audit',
    '--no-fund',
    '--loglevel=error',
    '--prefer-offline',
  ];
  const own = [`--prefix=${scratch}`, '--global=false', '--dry-run=false'];
  const npm = spawnSync('npm', ['install', ...flags, ...own], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  if (npm.status !== 0) throw new Error('npm could not fetch its build tools');
  if (!compileAddon(scratch)) throw new Error('its compiler failed');
  createRequire(import.meta.url)(join(scratch, BINARY));

  // A rename, because the old file may be loaded, or be a hard link into pnpm's store.
  const target = join(home, BINARY);
  cpSync(join(scratch, BINARY), `${target}.new`);
  renameSync(`${target}.new`, target);
  console.log(`Built ${target}`);
}

function rebuild() {
  const reason = obstacle();
  if (reason) throw new Error(reason);
  const scratch = mkdtempSync(join(tmpdir(), 'warpline-addon-'));
  try {
    buildIn(scratch);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

const [argument] = process.argv.slice(2);
if (argument === '--help' || argument === '-h') {
  console.log(USAGE);
} else if (argument !== undefined) {
  console.error(USAGE);
  process.exitCode = 2;
} else {
  try {
    rebuild();
  } catch (error) {
    console.error(
      `The N-API addon was not built: ${error instanceof Error ? error.message : error}.`,
    );
    process.exitCode = 1;
  }
}
