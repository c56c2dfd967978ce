// Makes the repository installable as one package, as in `npm install git+file:///path`. npm runs
// this in its own clone, which then has the root's dependencies and none of pnpm's links.
//
// Each package goes whole into bundle/node_modules, which npm keeps, so imports between them need
// no rewriting. bundle/cuda.js and its like re-export them as `warpline/cuda`.
import { execFileSync, spawnSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = realpathSync(fileURLToPath(new URL('..', import.meta.url)));
const bundle = join(root, 'bundle');

/** @param {string} folder */
const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));

/** The published packages, each after those that it imports. */
function packagesInOrder() {
  /** @type {Set<string>} */
  const ordered = new Set();
  const provided = manifestIn(root).dependencies;
  /** @param {string} name */
  function visit(name) {
    const manifest = manifestIn(join(root, 'packages', name));
    if (manifest.private) return;
    const needs = {
      ...manifest.dependencies,
      ...manifest.optionalDependencies,
      ...manifest.peerDependencies,
    };
    for (const [dependency, version] of Object.entries(needs)) {
      if (dependency.startsWith('@warpline/')) visit(dependency.slice('@warpline/'.length));
      else if (provided[dependency] !== version)
        throw new Error(
          `The root package must depend on ${dependency}@${version}, as ${name} does.`,
        );
    }
    ordered.add(name);
  }
  readdirSync(join(root, 'packages')).forEach(visit);
  return [...ordered];
}

/** @param {string[]} names */
function compile(names) {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  const links = join(root, 'node_modules', '@warpline');
  rmSync(links, { recursive: true, force: true });
  symlinkSync(join(root, 'packages'), links, 'junction');
  try {
    for (const name of names) {
      const project = join(root, 'packages', name);
      execFileSync(process.execPath, [tsc, '-p', project, '--noCheck'], { stdio: 'inherit' });
      if (manifestIn(project).scripts.build.includes('flatten'))
        execFileSync(process.execPath, [join(root, 'scripts/flatten.mjs')], { cwd: project });
    }
  } finally {
    rmSync(links);
  }
}

/** @param {string} name */
function add(name) {
  const [from, to] = [join(root, 'packages', name), join(bundle, 'node_modules/@warpline', name)];
  const { files, exports = {}, internal } = manifestIn(from);
  for (const file of ['package.json', 'README.md', ...files]) {
    if (existsSync(join(from, file))) cpSync(join(from, file), join(to, file), { recursive: true });
  }
  if (internal) return;
  for (const subpath of Object.keys(exports).filter((each) => !each.startsWith('./internal'))) {
    const entry = name + subpath.slice(1);
    mkdirSync(dirname(join(bundle, entry)), { recursive: true });
    for (const extension of ['.js', '.d.ts'])
      writeFileSync(join(bundle, entry + extension), `export * from '@warpline/${entry}';\n`);
  }
}

// An install that was started inside this folder only fetches its tools, and needs no bundle.
const { INIT_CWD = root, npm_command } = process.env;
const isOwnInstall =
  (realpathSync(INIT_CWD) + sep).startsWith(root + sep) && npm_command !== 'pack';
if (!isOwnInstall) {
  const names = packagesInOrder();
  compile(names);
  rmSync(bundle, { recursive: true, force: true });
  names.forEach(add);
  const rebuild = join(bundle, 'node_modules/@warpline/backend-napi/scripts/rebuild.mjs');
  if (spawnSync(process.execPath, [rebuild], { stdio: 'inherit' }).status !== 0)
    console.warn('Going on with the FFI backend.');
}
