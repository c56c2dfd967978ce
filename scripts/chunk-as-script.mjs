// Turns the file that a package's entries share from a module into a script, for which V8 can give out
// bytecode. A small module takes its place, and runs it through core's `runWithBytecode`.

const SHARED = 'joined-shared.js';
const SCRIPT = 'joined-script.js';
/** In core: `runWithBytecode` and what it needs, which cannot be in the script. */
const LOADER = 'joined-loader.js';

const IMPORT = /^import \{(.*)\} from "(?:@warpline\/core\/internal|\.\/joined-loader\.js)";$/gm;
const DYNAMIC_IMPORT = /(?<![\w.$])import\(("[^"]+")\)/g;
const EXPORT = /^export \{(.*)\};$/m;

/**
 * A chunk's exports, each with the variable behind it.
 * @param {string} code
 */
function exportsOf(code) {
  return (EXPORT.exec(code)?.[1] ?? '').split(',').map((each) => {
    const [local = '', name = local] = each.trim().split(' as ');
    if (new RegExp(`^let ${local}\\b`, 'm').test(code))
      throw new Error(`A script cannot share the variable ${local}. Export a getter.`);
    return { local, name };
  });
}

/**
 * The script, and the end of a module that runs it and passes on its exports. That needs `$core`.
 * @param {string} code
 */
function convert(code) {
  const exported = exportsOf(code);
  const specifiers = new Set(Array.from(code.matchAll(DYNAMIC_IMPORT), ([, each]) => each));
  const body = code
    .replace(IMPORT, (_, names) => `const {${names.replaceAll(' as ', ': ')}} = $core;`)
    .replace(DYNAMIC_IMPORT, (_, specifier) => `$imports[${specifier}]()`)
    .replaceAll('import.meta.url', '$url')
    .replace(EXPORT, () => `return [${exported.map(({ local }) => local).join(', ')}];`);
  const script = `(function ($core, $imports, $url) { 'use strict';\n${body}\n})\n`;
  // Throws where anything is left that only a module may have.
  new Function(script);
  const runner = `const $imports = {
${Array.from(specifiers, (each) => `  ${each}: () => import(${each}),\n`).join('')}};
const $run = $core.runWithBytecode(import.meta.url, './${SCRIPT}');
const [${exported.map((_, at) => `$${at}`).join(', ')}] = $run($core, $imports, import.meta.url);
export { ${exported.map(({ name }, at) => `$${at} as ${name}`).join(', ')} };
`;
  return { script, runner };
}

/** @type {(bundle: import('rolldown').OutputBundle, fileName: string) => import('rolldown').OutputChunk} */
function chunkOf(bundle, fileName) {
  const chunk = bundle[fileName];
  if (chunk?.type !== 'chunk') throw new Error(`The build has made no ${fileName}.`);
  return chunk;
}

/**
 * Makes core's `internal` entry both the loader and the runner, so that it is one module to load.
 * Exports must have kept their names.
 * @param {import('rolldown').OutputBundle} bundle
 * @param {string} runner
 */
function joinIntoInternal(bundle, runner) {
  const [internal, loader] = [chunkOf(bundle, 'internal.js'), chunkOf(bundle, LOADER).code];
  const members = exportsOf(loader).map(({ local, name }) => `${name}: ${local}`);
  const joined = [...exportsOf(loader), ...exportsOf(runner)].map(({ name }) => name);
  const lost = exportsOf(internal.code).find(({ name }) => !joined.includes(name));
  if (lost) throw new Error(`Two of core's modules declare ${lost.name}. Rename one.`);
  internal.code = `${loader}const $core = { ${members.join(', ')} };\n${runner}`;
  for (const fileName of [SHARED, LOADER]) delete bundle[fileName];
  for (const file of Object.values(bundle)) {
    if (file.type === 'chunk')
      file.code = file.code.replace(/\/joined-(shared|loader)\.js"/g, '/internal.js"');
  }
}

/** @type {import('rolldown').Plugin} */
export const chunkAsScript = {
  name: 'chunk-as-script',
  generateBundle(_, bundle) {
    const shared = chunkOf(bundle, SHARED);
    const { script, runner } = convert(shared.code);
    if (LOADER in bundle) joinIntoInternal(bundle, runner);
    else shared.code = `import * as $core from '@warpline/core/internal';\n${runner}`;
    this.emitFile({ type: 'asset', fileName: SCRIPT, source: script });
  },
};
