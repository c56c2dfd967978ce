// Writes a report of each public entry point to its package's api folder, or with --check fails where
// one is out of date. Either way it fails on a public name that breaks the rules, as by lacking TSDoc.
import { join, relative } from 'node:path';
import { parseArgs } from 'node:util';
import { publicEntries, publishedPackages, root } from '../workspace.ts';
import { compareReports, type Entry } from './report.ts';
import { findProblems } from './rules.ts';
import { isGenerated, Surface } from './surface.ts';

const { check } = parseArgs({ options: { check: { type: 'boolean' } } }).values;
const packages = publishedPackages();
const surface = new Surface(packages.flatMap(publicEntries).map(({ types }) => types));
const problems = new Set<string>();
const entries: Entry[] = [];

for (const each of packages) {
  for (const { specifier, types } of publicEntries(each)) {
    const exports = surface.exportsOf(types);
    const declarations = exports.flatMap((one) => one.declarations);
    for (const { file, message } of findProblems(surface, declarations))
      problems.add(`${relative(root, file).replace(/dist(.*)\.d\.ts$/, 'src$1.ts')}: ${message}`);

    // The tables of a vendor's functions are large, and their generated files show each change.
    const handWritten = exports.filter((one) => !one.declarations.some(isGenerated));
    const subpath = specifier.slice(each.manifest.name.length + 1).replaceAll('/', '-');
    if (handWritten.length === 0) continue;
    entries.push({
      folder: each.folder,
      types,
      report: join(each.folder, 'api', `${subpath || 'index'}.api.md`),
      only: subpath.startsWith('raw') ? handWritten.map(({ name }) => name) : undefined,
    });
  }
}

const stale = compareReports(entries, { update: !check });
for (const report of check ? stale : [])
  problems.add(
    `${relative(root, report)} is out of date: run \`npm run api\`, and review the change`,
  );

if (problems.size > 0) {
  console.error([...problems].join('\n'));
  process.exitCode = 1;
} else {
  console.log(`The API reports of ${entries.length} entry points are up to date.`);
}
