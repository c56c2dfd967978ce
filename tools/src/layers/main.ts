// Fails where a package depends on, or imports, anything that is not below it, or has an import cycle.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { checkCycles } from './cycles.ts';
import { checkImports, checkManifest, type Manifest } from './rules.ts';

const packages = fileURLToPath(new URL('../../../packages', import.meta.url));
const names = readdirSync(packages);

const problems = names.flatMap((name) => {
  const read = (file: string): string => readFileSync(join(packages, name, file), 'utf8');
  const manifest: Manifest = JSON.parse(read('package.json'));
  const files = readdirSync(join(packages, name, 'src'), { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => `src/${file.replaceAll('\\', '/')}`);
  const cycles = checkCycles(new Map(files.map((file) => [file, read(file)])));
  return [
    ...cycles.map((problem) => `packages/${name} ${problem}`),
    ...checkManifest(name, manifest).map((problem) => `packages/${name} ${problem}`),
    ...files.flatMap((file) =>
      checkImports(name, manifest, file, read(file)).map(
        (problem) => `packages/${name}/${file} ${problem}`,
      ),
    ),
  ];
});

if (problems.length > 0) {
  console.error(problems.join('\n'));
  process.exitCode = 1;
} else {
  console.log(`The imports of ${names.length} packages point down only, and none has a cycle.`);
}
