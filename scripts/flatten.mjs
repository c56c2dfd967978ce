// Joins a package's compiled modules into a few files, in place. Node takes about a millisecond and
// 40 kB for each module, which is most of what importing a package costs. Run it after tsc, in the
// package's folder. The single modules stay, for the files that a package starts as programs.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, relative, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'rolldown';
import { chunkAsScript } from './chunk-as-script.mjs';

const dist = resolve('dist');
const {
  name,
  exports,
  peerDependenciesMeta = {},
} = JSON.parse(readFileSync('package.json', 'utf8'));
/** @type {string[]} */
const allEntries = Object.values(exports).flatMap(({ default: file }) =>
  file ? resolve(file) : [],
);

/**
 * Whether an entry imports other entries alone. It is left as it is: joining it would move their
 * code into a shared file, which is one more for each of them to load.
 * @param {string} file
 */
function isFacade(file) {
  const imports = [...readFileSync(file, 'utf8').matchAll(/ from ['"](\.[^'"]*)['"]/g)];
  return (
    imports.length > 0 &&
    imports.every(([, path = '']) => allEntries.includes(resolve(dirname(file), path)))
  );
}

/** The arguments name further entries, which the package does not export. */
const unexported = process.argv.slice(2).map((file) => resolve(file));
const entries = [...allEntries.filter((file) => !isFacade(file)), ...unexported];

/**
 * A file for a module and all that it needs, however other entries share those.
 * @type {(group: string, module: string) => import('rolldown').CodeSplittingGroup}
 */
const allOf = (group, module) => ({ name: group, test: (file) => file === resolve(dist, module) });

/** Every program loads all of these. */
const groups =
  {
    '@warpline/cuda': [allOf('shared', 'index.js')],
    '@warpline/core': [allOf('loader', 'bytecode.js'), allOf('shared', 'internal.js')],
  }[String(name)] ?? [];

/**
 * cuda gets a copy of those of the driver's tables that it uses, which are plain data. Importing
 * them would load all the rest, and cuDNN's too. Its own `raw` passes on the originals.
 * @type {import('rolldown').Plugin}
 */
const copyDriverTables = {
  name: 'copy-driver-tables',
  resolveId: (specifier, importer) =>
    isCopied(specifier, importer)
      ? createRequire(resolve('package.json')).resolve('@warpline/core/internal/driver')
      : undefined,
};

/** @type {(specifier: string, importer: string | undefined) => boolean} */
const isCopied = (specifier, importer) =>
  name === '@warpline/cuda' &&
  specifier === '@warpline/core/raw' &&
  importer !== resolve('dist/raw.js');

/**
 * V8 reads JSON several times as fast as the same literals, and the tables of signatures are long.
 * @type {import('rolldown').Plugin}
 */
const tablesAsJson = {
  name: 'tables-as-json',
  async load(file) {
    if (!file.startsWith(resolve('dist/generated')) || !file.endsWith('-interface.js')) return null;
    const tables = Object.entries(await import(pathToFileURL(file).href));
    const toJson = (/** @type {unknown} */ table) => JSON.stringify(JSON.stringify(table));
    return tables
      .map(([id, table]) => `export const ${id} = /* @__PURE__ */ JSON.parse(${toJson(table)});`)
      .join('\n');
  },
};

const USING_HELPERS = /^var __addDisposableResource = .*?^var __disposeResources = .*?^\}\);\n/ms;
const USING_MODULE = resolve('dist/using-helpers.js');
let usingHelpers = '';

/**
 * tsc writes the same 2 kB into each module that has a `using`. One copy is kept.
 * @type {import('rolldown').Plugin}
 */
const shareUsingHelpers = {
  name: 'share-using-helpers',
  resolveId: (specifier) => (specifier === USING_MODULE ? specifier : undefined),
  load: (file) => (file === USING_MODULE ? usingHelpers.replace(/^var /gm, 'export var ') : null),
  transform: (code) =>
    code.replace(USING_HELPERS, (helpers) => {
      usingHelpers = helpers;
      return `import { __addDisposableResource, __disposeResources } from ${JSON.stringify(USING_MODULE)};\n`;
    }),
};

/** What starts a GPU takes all of core from `internal`, since Node resolves each name anew in each file. */
const paths = /cuda$|backend-/.test(name) ? { '@warpline/core': '@warpline/core/internal' } : {};

/** An import of one of Node's modules reads all its exports, and so loads parts that nobody asked for. */
const requireBuiltins = {
  name: 'require-builtins',
  /** @type {(code: string) => string} */
  renderChunk: (code) =>
    code.replace(
      /^import ((?:[\w$]+, )?\{[^}]*\}|[\w$]+) from ("node:[\w/]+");$/gm,
      (_, /** @type {string} */ clause, builtin) =>
        clause
          .split(/, (?=\{)/)
          .map(
            (names) =>
              `const ${names.replaceAll(' as ', ': ')} = process.getBuiltinModule(${builtin});`,
          )
          .join(' '),
    ),
};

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

/** A user's bundler refuses the import of an optional package that is absent, unless that is in a `try`. */
const markOptionalImports = {
  name: 'mark-optional-imports',
  /** @type {(code: string) => string} */
  renderChunk: (code) =>
    code.replace(/\bimport\("(@warpline\/[\w-]+)[^"]*"\)/g, (call, imported) =>
      peerDependenciesMeta[imported]?.optional
        ? `(async () => { try { return await ${call}; } catch (error) { throw error; } })()`
        : call,
    ),
};

await build({
  input: Object.fromEntries(
    entries.map((file) => [relative(dist, file).slice(0, -'.js'.length), file]),
  ),
  platform: 'node',
  external: (specifier, importer) =>
    !specifier.startsWith('.') && !isAbsolute(specifier) && !isCopied(specifier, importer),
  plugins: [
    copyDriverTables,
    tablesAsJson,
    name === '@warpline/cuda' && shareUsingHelpers,
    requireBuiltins,
    keepModuleUrls,
    keepClassesConstant,
    markOptionalImports,
    groups.length > 0 && chunkAsScript,
  ],
  output: {
    dir: dist,
    chunkFileNames: 'joined-[name].js',
    comments: false,
    paths,
    minifyInternalExports: name !== '@warpline/core',
    codeSplitting: { groups },
  },
});
