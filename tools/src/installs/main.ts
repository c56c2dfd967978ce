// Packs the tarballs, lints them, and installs and uses them outside the checkout as users would.
// An argument keeps only the checks whose title contains it.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inParallel } from '../processes.ts';
import { pack, tarballName } from '../tarballs/pack.ts';
import { publicEntries, publishedPackages } from '../workspace.ts';
import { type Manager, Project } from './project.ts';
import { type Selection, selections, THIRD_PARTY, useGitInstall } from './selections.ts';

/** Fetched when they are needed, since they are large and nothing else uses them. */
const PUBLINT = 'publint@0.3.25';
const ATTW = '@arethetypeswrong/cli@0.18.5';

const packages = publishedPackages();
const scratch = mkdtempSync(join(tmpdir(), 'warpline-installs-'));
const shelf = join(scratch, 'tarballs');

async function lint(project: Project): Promise<string> {
  await project.installTools(PUBLINT, ATTW);
  for (const each of packages) {
    const { name, scripts = {} } = each.manifest;
    const onInstall = Object.keys(scripts).filter((script) => /^(pre|post)?install$/.test(script));
    assert.deepEqual(onInstall, [], `${name} has an install script`);
    const tarball = join(shelf, tarballName(each));
    // Suggestions count too, though they do not change its status.
    assert.match(await project.run([project.bin('publint'), tarball, '--strict']), /All good/);
    if (publicEntries(each).length > 0)
      await project.run([project.bin('attw'), tarball, '--profile', 'esm-only']);
  }
  return `${packages.length} tarballs are clean`;
}

async function install(project: Project, manager: Manager, selection: Selection): Promise<string> {
  const among = (ids: readonly string[]) => packages.filter(({ id }) => ids.includes(id));
  const wanted = among(selection.wanted);
  const needed = among([...selection.wanted, ...selection.brings]);
  await project.install(manager, shelf, wanted, needed);
  const installed = project.installedNames().filter((name) => !name.startsWith('@koromix/koffi-'));
  const expected = needed.flatMap(({ id, manifest }) => [
    manifest.name,
    ...(THIRD_PARTY[id] ?? []),
  ]);
  assert.deepEqual(installed, [...new Set(expected)].sort());
  await project.importAll(wanted.flatMap(publicEntries).map(({ specifier }) => specifier));
  return selection.use(project);
}

interface Check {
  readonly title: string;
  work(project: Project): Promise<string>;
}

const checks: Check[] = [
  { title: 'npm, from git', work: useGitInstall },
  { title: 'publint and attw', work: lint },
  ...selections.flatMap((selection) =>
    selection.managers.map(
      (manager): Check => ({
        title: `${manager}, ${selection.wanted.length === packages.length ? 'everything' : selection.wanted.join(' and ')}`,
        work: (project) => install(project, manager, selection),
      }),
    ),
  ),
].filter(({ title }) => title.includes(process.argv[2] ?? ''));

try {
  assert.ok(checks.length > 0, `No check is called ${process.argv[2]}`);
  const alone = selections
    .filter(({ wanted }) => wanted.length === 1)
    .flatMap(({ wanted }) => wanted);
  // Core runs nothing without a backend, and comes with every selection.
  assert.deepEqual(
    [...alone, 'core'].sort(),
    packages.map(({ id }) => id).sort(),
    'A package has no selection',
  );
  await pack(packages, shelf);
  await inParallel(checks, async ({ title, work }) => {
    const start = performance.now();
    try {
      const outcome = (await work(new Project(scratch))).trim();
      console.log(`${title}: ${outcome} (${Math.round((performance.now() - start) / 1000)} s)`);
    } catch (error) {
      console.error(`${title}: FAILED\n${error instanceof Error ? error.message : error}`);
      process.exitCode = 1;
    }
  });
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
