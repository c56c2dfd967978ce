// Lays a page's code out in a folder, as a reader who followed it would have it.
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { publishedPackages, root } from '../workspace.ts';
import { type Given, parseGivens, selectGivens } from './givens.ts';
import { type Fence, fencesOf } from './markdown.ts';

export interface Page {
  /** Its path in the repository. */
  readonly name: string;
  readonly text: string;
  readonly fences: readonly Fence[];
}

export interface Snippet {
  /** Such as `docs/kernels.md:12`. */
  readonly place: string;
  readonly page: string;
  readonly line: number;
  readonly code: string;
  /** Its TypeScript file. */
  readonly path: string;
}

export interface Command {
  readonly place: string;
  /** Arguments for the `warpline` command, as a shell takes them. */
  readonly args: string;
}

export interface PageFolder {
  readonly folder: string;
  /** Commands that compile the page's blocks of CUDA and OKL. */
  readonly kernelChecks: readonly Command[];
  /** The page's own commands, in order. Its snippets may read what they write. */
  readonly commands: readonly Command[];
  readonly snippets: readonly Snippet[];
}

const SUPPORT = join(root, 'tools/snippets');
const COMMAND_LINE = /^npx warpline (.*?)\s*(#.*)?$/gm;

export const isScript = ({ language }: Fence): boolean =>
  /^(ts|typescript|js|javascript)$/.test(language);

export function pageNames(): string[] {
  return [
    'README.md',
    'CONTRIBUTING.md',
    ...readdirSync(join(root, 'docs'))
      .filter((name) => name.endsWith('.md'))
      .map((name) => `docs/${name}`),
    ...publishedPackages().map(({ id }) => `packages/${id}/README.md`),
  ];
}

export function readPage(name: string): Page {
  const text = readFileSync(join(root, name), 'utf8');
  return { name, text, fences: fencesOf(text) };
}

/** A temporary project in which the packages can be imported. The caller deletes it. */
export function createProject(): string {
  const project = realpathSync(mkdtempSync(join(tmpdir(), 'warpline-docs-')));
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
  mkdirSync(join(project, 'node_modules'));
  symlinkSync(join(root, 'packages'), join(project, 'node_modules/@warpline'), 'junction');
  return project;
}

function readGivens(name: string): Given[] {
  const path = join(SUPPORT, `${name}.ts`);
  return existsSync(path) ? parseGivens(readFileSync(path, 'utf8')) : [];
}

const common = readGivens('common');

/** `kernels` for docs/kernels.md, and `occa-readme` for packages/occa/README.md. */
const slugOf = (page: string): string =>
  page
    .replace(/^(docs|packages)\/|\.md$/g, '')
    .replaceAll('/', '-')
    .toLowerCase();

function writeSnippet(
  page: string,
  folder: string,
  { code, line }: Fence,
  givens: readonly Given[],
): Snippet {
  const { names, statements } = selectGivens(givens, code);
  const path = join(folder, `line-${line}.ts`);
  const list = `{ ${names.join(', ')} }`;
  const module = `${basename(path, '.ts')}-givens`;
  writeFileSync(
    join(folder, `${module}.ts`),
    [...statements.map(({ text }) => text), `export ${list};`].join('\n'),
  );
  // At the end, so that the lines keep their numbers.
  writeFileSync(path, `${code}\nimport ${list} from './${module}.ts';\n`);
  return { place: `${page}:${line}`, page, line, code, path };
}

/** Saves a kernel, under the name in its first comment if it has one, and says how to check it. */
function writeKernel(folder: string, { code, line }: Fence): string[] {
  const isOkl = code.includes('@kernel');
  const name = /^\/\/ ([\w-]+\.\w+)\n/.exec(code)?.[1] ?? `line-${line}.${isOkl ? 'okl' : 'cu'}`;
  writeFileSync(join(folder, name), code);
  if (isOkl) return [`translate ${name}`];
  const compiler = code.includes('int main(') ? ' --compiler nvcc' : '';
  return code.includes('__global__')
    ? [`compile ${name} -a compute_90 -f ptx -o -${compiler}`]
    : [];
}

export function layOut({ name, fences }: Page, project: string): PageFolder {
  const slug = slugOf(name);
  const folder = join(project, slug);
  cpSync(join(SUPPORT, 'files'), folder, { recursive: true });
  // A README's programs are whole, so that they can be pasted.
  const givens = name.endsWith('README.md') ? [] : [...common, ...readGivens(slug)];
  const commandsOf = (languages: RegExp, argumentsOf: (fence: Fence) => string[]): Command[] =>
    fences
      .filter(({ language }) => languages.test(language))
      .flatMap((fence) =>
        argumentsOf(fence).map((args) => ({ place: `${name}:${fence.line}`, args })),
      );
  return {
    folder,
    kernelChecks: commandsOf(/^(c|cpp|cuda|okl)$/, (fence) => writeKernel(folder, fence)),
    commands: commandsOf(/^sh$/, ({ code }) =>
      Array.from(code.matchAll(COMMAND_LINE), ([, args = '']) =>
        // `install` would download gigabytes. With --help it only checks its options.
        args.startsWith('install') ? `${args} --help` : args,
      ),
    ),
    snippets: fences
      .filter(isScript)
      .map((fence) =>
        writeSnippet(name, folder, fence, [...givens, ...readGivens(`${slug}.${fence.section}`)]),
      ),
  };
}
