// Checks the manual: its links, its kernels and `warpline` commands, and its TypeScript, which is
// type-checked and then run unless the machine lacks the GPU for it. Operands choose pages, and
// --keep names a new folder in which to leave the compiled snippets.
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { inParallel, run } from '../processes.ts';
import { manifestIn, publishedPackages, root } from '../workspace.ts';
import { compileSnippets } from './compile.ts';
import { brokenLinks } from './markdown.ts';
import { layOut, type PageFolder, type Snippet } from './page.ts';

/** How a program ends where the machine lacks a GPU, a second GPU, or libocca. */
const LACKS_GPU = /The NVIDIA driver could not be loaded|There is no device 0/;
const LACKS_OTHER = /There is no device [1-9]|LoadError: libocca/;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { keep: { type: 'string' } },
});
const pages =
  positionals.length > 0
    ? positionals
    : [
        'README.md',
        'CONTRIBUTING.md',
        ...readdirSync(join(root, 'docs'))
          .filter((name) => name.endsWith('.md'))
          .map((name) => `docs/${name}`),
        ...publishedPackages().map(({ id }) => `packages/${id}/README.md`),
      ];

if (values.keep) mkdirSync(values.keep);
const scratch = realpathSync(values.keep ?? mkdtempSync(join(tmpdir(), 'warpline-docs-')));
// The ranks of a snippet are all on this machine, so NCCL is kept to loopback.
const env = {
  WARPLINE_CACHE_DIR: join(scratch, 'cache'),
  NCCL_SOCKET_IFNAME: 'lo',
  NCCL_IB_DISABLE: '1',
};
const problems: string[] = [];
const tally = { ran: 0, skipped: 0, commands: 0 };

function readPage(page: string): PageFolder[] {
  const path = join(root, page);
  if (!existsSync(path)) {
    problems.push(`${page} is missing`);
    return [];
  }
  const text = readFileSync(path, 'utf8').replaceAll('\r\n', '\n');
  for (const { line, target } of brokenLinks(path, text))
    problems.push(`${page}:${line}: ${target} leads nowhere`);
  for (const [command, script = ''] of text.matchAll(/\bnpm run (?:-s )?([\w:-]+)/g)) {
    if (!manifestIn(root).scripts?.[script]) problems.push(`${page}: there is no \`${command}\``);
  }
  return [layOut(page, text, scratch)];
}

const diagnosed = new Set<string>();

async function runCommands({ folder, commands }: PageFolder): Promise<void> {
  for (const { place, args } of commands) {
    // The doctor takes seconds, and says the same on every page.
    const words = args.replace(/\s*#.*/, '');
    if (words.startsWith('doctor') && diagnosed.has(words)) continue;
    diagnosed.add(words);
    tally.commands++;
    const command = [
      'sh',
      '-c',
      `"$0" "$1" ${words}`,
      process.execPath,
      join(root, 'packages/cli/bin/warpline.js'),
    ];
    await run(command, { cwd: folder, env }).catch((error) =>
      problems.push(`${place}: ${error.message}`),
    );
  }
}

/** Learned from the first snippet that looks for one, which spares starting the others. */
let lacksGpu = false;

async function runSnippet({ place, path, isWhole, opensGpu }: Snippet): Promise<void> {
  if (opensGpu && (lacksGpu || !isWhole)) {
    tally.skipped++;
    return;
  }
  if (!isWhole) {
    problems.push(`${place}: it opens no GPU, so it must run, and may use no \`declare\``);
    return;
  }
  try {
    await run([process.execPath, path.replace(/ts$/, 'js')], { cwd: dirname(path), env });
    tally.ran++;
  } catch (error) {
    const { message } = error as Error;
    const foundNoGpu = process.env.WARPLINE_TEST_REQUIRE !== 'gpu' && LACKS_GPU.test(message);
    lacksGpu ||= foundNoGpu;
    if (foundNoGpu || LACKS_OTHER.test(message)) tally.skipped++;
    else problems.push(`${place}: ${message}`);
  }
}

try {
  writeFileSync(join(scratch, 'package.json'), '{ "type": "module" }');
  mkdirSync(join(scratch, 'node_modules'));
  symlinkSync(join(root, 'packages'), join(scratch, 'node_modules/@warpline'), 'junction');
  const folders = pages.flatMap(readPage);
  await inParallel(folders, runCommands);
  const snippets = folders.flatMap((each) => each.snippets);
  problems.push(...compileSnippets(snippets));
  // One page's snippets share a folder, and a later one may read what an earlier one wrote.
  await inParallel(folders, async (each) => {
    for (const snippet of each.snippets) await runSnippet(snippet);
  });
  for (const problem of problems) console.error(problem);
  console.log(
    `${pages.length} pages: ${snippets.length} snippets were type-checked, of which ${tally.ran} ran and ` +
      `${tally.skipped} need a GPU or more; ${tally.commands} commands ran; ${problems.length} problems.`,
  );
  process.exitCode = problems.length > 0 ? 1 : 0;
} finally {
  if (!values.keep) rmSync(scratch, { recursive: true, force: true });
}
