// Checks the manual: its links, its shell commands and kernels, and its TypeScript, which is
// type-checked, run and held to what it says it prints. Operands choose pages. The snippets that need
// a GPU run here if there is one, and on both backends in tools/test/gpu/snippets.test.ts.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { inParallel } from '../processes.ts';
import { root } from '../workspace.ts';
import { type Outcome, runCommand, runSnippets } from './execute.ts';
import { brokenLinks } from './markdown.ts';
import { uncheckedValues } from './output.ts';
import { createProject, layOut, type PageFolder, pageNames, readPage } from './page.ts';
import { shellProblems } from './shell.ts';
import { typeProblems } from './types.ts';

const operands = process.argv.slice(2);
const pages = (operands.length > 0 ? operands : pageNames()).map(readPage);
const project = createProject();
const env = { WARPLINE_CACHE_DIR: join(project, 'cache') };
const problems: string[] = [];
const outcomes: Outcome[] = [];
const diagnosed = new Set<string>();
let commandCount = 0;

async function runCommands({ folder, kernelChecks, commands }: PageFolder): Promise<void> {
  for (const command of [...kernelChecks, ...commands]) {
    // The doctor takes seconds, and says the same on every page.
    if (command.args.startsWith('doctor') && diagnosed.has(command.args)) continue;
    diagnosed.add(command.args);
    commandCount++;
    await runCommand(command, folder, env).catch(({ message }) =>
      problems.push(`${command.place}: ${message}`),
    );
  }
}

try {
  for (const page of pages) {
    for (const { line, target } of brokenLinks(join(root, page.name), page.text))
      problems.push(`${page.name}:${line}: ${target} leads nowhere`);
    problems.push(...(await shellProblems(page)));
  }
  const folders = pages.map((page) => layOut(page, project));
  await inParallel(folders, runCommands);
  const snippets = folders.flatMap((each) => each.snippets);
  problems.push(...typeProblems(snippets));
  for (const { place, code } of snippets) {
    for (const value of uncheckedValues(code))
      problems.push(`${place}: print "${value}" with console.log, so that it is checked`);
  }
  await inParallel(folders, async (each) => {
    await runSnippets(each, env).then(
      (results) => outcomes.push(...results),
      ({ message }) => problems.push(`${each.snippets[0]?.page}: ${message}`),
    );
  });
} finally {
  rmSync(project, { recursive: true, force: true });
}

const those = (status: Outcome['status']) => outcomes.filter((each) => each.status === status);
problems.push(...those('failed').map(({ place, message }) => `${place}: ${message}`));
for (const problem of problems) console.error(problem);
console.log(
  `${pages.length} pages: ${outcomes.length} snippets were type-checked, of which ` +
    `${those('passed').length} ran, ${those('needs a GPU').length} need a GPU and ` +
    `${those('needs libocca').length} libocca; ${commandCount} commands ran; ${problems.length} problems.`,
);
process.exitCode = problems.length > 0 ? 1 : 0;
