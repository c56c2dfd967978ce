// Joins a package's compiled modules into a few files, in place. Node takes about a millisecond and
// 40 kB for each module, which is most of what importing a package costs. Run it after tsc, in the
// package's folder. The single modules stay, for the files that a package starts as programs.
import { readFileSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import { build } from 'rolldown';

const dist = resolve('dist');
const { exports } = JSON.parse(readFileSync('package.json', 'utf8'));
/** @type {string[]} */
const entries = Object.values(exports).flatMap((entry) => entry.default ?? []);

/** Has `import.meta.url` go on meaning the module's own file. */
const keepModuleUrls = {
  name: 'keep-module-urls',
  /** @type {(code: string, file: string) => string} */
  transform(code, file) {
    const path = JSON.stringify(`./${relative(dist, file).split(sep).join('/')}`);
    return code.replaceAll('import.meta.url', `new URL(${path}, import.meta.url).href`);
  },
};

/** The bundler declares classes with `var`, which V8 cannot treat as constants in hot code. */
const keepClassesConstant = {
  name: 'keep-classes-constant',
  /** @type {(code: string) => string} */
  renderChunk: (code) => code.replace(/^var (?=\S+ = class\b)/gm, 'const '),
};

await build({
  input: Object.fromEntries(
    entries.map((file) => [relative(dist, file).slice(0, -'.js'.length), file]),
  ),
  platform: 'node',
  external: (specifier) => /^(node:|@warpline\/)/.test(specifier),
  plugins: [keepModuleUrls, keepClassesConstant],
  output: { dir: dist, chunkFileNames: 'joined-[name].js', comments: false },
});
