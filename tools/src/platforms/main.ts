// Installs the packages as each platform would get them from a registry, and runs them there: natively,
// under qemu or under Wine. `.ci/platforms` provides the tools. An argument such as `win32-x64` picks one
// platform. `--short` compiles no C++: it leaves out the addon, CPU kernels, and this machine's platform.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { packAddons } from '../addons/pack.ts';
import { packageNameOf, TARGETS, type Target } from '../addons/targets.ts';
import { Project } from '../installs/project.ts';
import { pack, tarballName } from '../tarballs/pack.ts';
import { publishedPackages } from '../workspace.ts';
import { Machine } from './machine.ts';
import { serveRelay } from './relay.ts';
import { buildStandIns } from './stand-ins.ts';

const { values, positionals } = parseArgs({
  options: { short: { type: 'boolean' } },
  allowPositionals: true,
});
const scratch = mkdtempSync(join(tmpdir(), 'warpline-platforms-'));
const shelf = join(scratch, 'tarballs');
const ids = ['core', 'backend-ffi', 'cuda'];
if (!values.short) ids.push('occa', 'fusion', 'kernel', 'array');
const packages = publishedPackages().filter(({ id }) => ids.includes(id));

/** npm must pick the target's addon by itself. The overrides only say where each tarball is. */
async function install(
  project: Project,
  target: Target,
  addons: ReadonlyMap<string, string>,
): Promise<void> {
  const files = [
    ...addons,
    ...packages.map((each) => [each.manifest.name, join(shelf, tarballName(each))] as const),
  ];
  const specs = files.map(([name, path]) => [name, `file:${path}`] as const);
  const isPlatforms = ([name]: readonly [string, string]): boolean =>
    TARGETS.some((each) => packageNameOf(each) === name);
  const manifest = {
    dependencies: Object.fromEntries(specs.filter((spec) => !isPlatforms(spec))),
    overrides: Object.fromEntries(specs.filter(isPlatforms)),
  };
  project.write('package.json', JSON.stringify(manifest));
  const platform = [`--os=${target.os}`, `--cpu=${target.cpu}`];
  await project.run([
    'npm',
    'install',
    '--no-audit',
    '--no-fund',
    '--prefer-offline',
    '--ignore-scripts',
    ...platform,
  ]);
  const chosen = project
    .installedNames()
    .filter((name) => name.startsWith('@warpline/backend-napi-'));
  assert.deepEqual(chosen, values.short ? [] : [packageNameOf(target)]);
}

async function check(target: Target, addons: ReadonlyMap<string, string>): Promise<void> {
  const project = new Project(scratch);
  const machine = new Machine(project, target);
  const report = (outcome: string): void => console.log(`${target.os}-${target.cpu}: ${outcome}`);
  await install(project, target, addons);
  await Promise.all([buildStandIns(target, machine.libraries), machine.start()]);
  const backends = values.short ? ['ffi'] : ['napi', 'ffi'];
  for (const backend of backends) report(await machine.run(['platform.mjs'], backend));
  if (values.short) return;
  machine.copy('packages/occa/test/kernels/longs.okl');
  const stopRelay = serveRelay(machine.relay);
  try {
    for (const { name, modes, env } of machine.toolchains(process.env.MINGW ?? '')) {
      for (const backend of backends)
        report(`${await machine.run(['cpu.mjs', ...modes], backend, env)}, with ${name}`);
      report(`${await machine.run(['cpu-arrays.mjs'], 'napi', env)}, with ${name}`);
    }
  } finally {
    stopRelay();
  }
}

try {
  const [wanted = ''] = positionals;
  const isHere = ({ os, cpu }: Target): boolean => os === process.platform && cpu === process.arch;
  const targets = TARGETS.filter(
    (each) => packageNameOf(each).includes(wanted) && !(values.short && isHere(each)),
  );
  assert.ok(targets.length > 0, `No platform is called ${wanted}`);
  await pack(packages, shelf);
  const addons = values.short ? new Map<string, string>() : await packAddons(shelf, targets);
  for (const target of targets) {
    await check(target, addons).catch((error: Error) => {
      console.error(`${target.os}-${target.cpu}: FAILED\n${error.message}`);
      process.exitCode = 1;
    });
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
