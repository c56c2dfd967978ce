// Writes each package's api.md, or with --check fails where one is out of date. Either way it
// fails on a public name that breaks the rules, such as one without TSDoc.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { parseArgs } from 'node:util';
import { publicEntries, publishedPackages, root } from '../workspace.ts';
import { writeReport } from './report.ts';
import { findProblems } from './rules.ts';
import { Surface } from './surface.ts';

const { check } = parseArgs({ options: { check: { type: 'boolean' } } }).values;
const packages = publishedPackages().filter((each) => publicEntries(each).length > 0);
const surface = new Surface(packages.flatMap(publicEntries).map(({ types }) => types));
const problems = new Set<string>();

for (const each of packages) {
  const entries = publicEntries(each).map(({ specifier, types }) => ({
    specifier,
    exports: surface.exportsOf(types),
  }));
  const declarations = entries.flatMap(({ exports }) => exports).flatMap((one) => one.declarations);
  for (const { file, message } of findProblems(surface, declarations))
    problems.add(`${relative(root, file).replace(/dist(.*)\.d\.ts$/, 'src$1.ts')}: ${message}`);

  const path = join(each.folder, 'api.md');
  const report = writeReport(surface, each.folder, each.manifest.name, entries);
  if (existsSync(path) && readFileSync(path, 'utf8').replaceAll('\r\n', '\n') === report) continue;
  if (check)
    problems.add(
      `${relative(root, path)} is out of date: run \`npm run api\`, and review the change`,
    );
  else writeFileSync(path, report);
}

if (problems.size > 0) {
  console.error([...problems].join('\n'));
  process.exitCode = 1;
} else {
  console.log(`The API reports of ${packages.length} packages are up to date.`);
}
