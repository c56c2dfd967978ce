// Checks what can be known of a page's shell commands without doing their work.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { run } from '../processes.ts';
import { manifestIn, root } from '../workspace.ts';
import type { Page } from './page.ts';

const SCRIPT = /\bnpm (?:run (?:-s )?([\w:-]+)|(start|test)\b)/g;
const REPOSITORY_PATH =
  /(?<![\w/.-])(?:packages|examples|benchmarks|tools|scripts|\.ci)\/[\w./-]*\w/g;
const OPTION = /--[a-z][\w-]*/g;

/** Each way to start a program that is too slow to run here, and the file with its usage text. */
const USAGES: readonly (readonly [RegExp, string])[] = [
  [/\bnode examples\/dist\/(\S+)\.js/, 'examples/src/$1.ts'],
  [/\bnpm start --/, 'examples/src/start.ts'],
  [/\bnpm run kernels --/, 'examples/src/kernels.ts'],
  [/\bnpm run bench --/, 'benchmarks/src/options.ts'],
];

/** The start of a file's name counts too, since that is how vitest is told which tests to run. */
function exists(path: string): boolean {
  const folder = join(root, dirname(path));
  return existsSync(folder) && readdirSync(folder).some((name) => name.startsWith(basename(path)));
}

function unknownOptions(line: string): string[] {
  return USAGES.flatMap(([pattern, file]) => {
    const match = pattern.exec(line);
    if (!match) return [];
    const usage = readFileSync(join(root, match[0].replace(pattern, file)), 'utf8');
    const known: string[] = usage.match(OPTION) ?? [];
    const given = line.slice(match.index + match[0].length).match(OPTION) ?? [];
    return given.filter((option) => !known.includes(option));
  });
}

/** Names the scripts, files and options that do not exist, and the blocks that bash cannot parse. */
export async function shellProblems({ name, text, fences }: Page): Promise<string[]> {
  const { scripts = {} } = manifestIn(root);
  const problems = [...text.matchAll(SCRIPT)]
    .filter(([, script, builtIn]) => !scripts[script ?? builtIn ?? ''])
    .map(([command]) => `${name}: there is no \`${command}\``);
  for (const { line, code } of fences.filter(({ language }) => language === 'sh')) {
    const report = (message: string) => problems.push(`${name}:${line}: ${message}`);
    await run(['bash', '-n', '-c', code], { cwd: root }).catch(({ message }) => report(message));
    for (const command of code.replace(/\s#.*/g, '').split('\n')) {
      const missing = command.match(REPOSITORY_PATH)?.filter((path) => !exists(path)) ?? [];
      for (const path of missing) report(`there is no ${path}`);
      if (missing.length > 0) continue;
      for (const option of unknownOptions(command)) report(`there is no option ${option}`);
    }
  }
  return problems;
}
