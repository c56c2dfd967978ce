import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runSnippets } from '../src/docs/execute.ts';
import { parseGivens, selectGivens } from '../src/docs/givens.ts';
import { brokenLinks, fencesOf } from '../src/docs/markdown.ts';
import { expectedOutput, missingOutput, uncheckedValues } from '../src/docs/output.ts';
import { createProject, layOut, type Page } from '../src/docs/page.ts';
import { shellProblems } from '../src/docs/shell.ts';

function pageOf(language: string, ...blocks: string[]): Page {
  const text = blocks.map((code) => `\`\`\`${language}\n${code}\n\`\`\`\n`).join('');
  return { name: 'docs/sample.md', text, fences: fencesOf(text) };
}

test('fences are found with their lines, also inside a list', () => {
  const text = ['# A', '```ts', 'one;', '```', '- item', '  ```sh', '  two', '  ```'].join('\n');
  expect(fencesOf(text)).toEqual([
    { language: 'ts', line: 3, section: 'a', code: 'one;\n' },
    { language: 'sh', line: 7, section: 'a', code: 'two\n' },
  ]);
});

test('a link must lead to a file and a heading', () => {
  const folder = mkdtempSync(join(tmpdir(), 'warpline-links-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const text = [
    "## The `x` kernel's end",
    '[a](#the-x-kernels-end) `[b](code)` [c](https://example.com)',
    '[d](a.md#end) ![e](b.svg)',
    '| A |\n| - |\n| [f][named] |',
    '[named]: c.md',
  ].join('\n\n');
  writeFileSync(join(folder, 'a.md'), text);
  expect(brokenLinks(join(folder, 'a.md'), text)).toEqual([
    { line: 5, target: 'a.md#end' },
    { line: 5, target: 'b.svg' },
    { line: 9, target: 'c.md' },
  ]);
});

const givens = parseGivens(`
  const gpu = open();
  const x = gpu.zeros(n);
  const n = 1;
  const n = 2;`);

test.each([
  ['use({ x })', ['const gpu = open();', 'const n = 2;', 'const x = gpu.zeros(n);']],
  ['const x = 1; a.gpu({ gpu: x }, (gpu) => gpu + n)', ['const n = 2;']],
])('%s gets only the givens that it needs', (code, expected) => {
  expect(selectGivens(givens, code).statements.map(({ text }) => text)).toEqual(expected);
});

test('a comment after console.log is output, and a value after other code is refused', () => {
  const code = `// 1
    console.log('a // b'); // a // b
    await x.read(); // Float32Array [1]
    x.length; // 3
    x.fill(1); // waits for nothing`;
  expect(expectedOutput(code)).toEqual(['a // b']);
  expect(uncheckedValues(code)).toEqual(['Float32Array [1]', '3']);
});

test.each([
  [['Float32Array [1, 0.2…]'], 'Float32Array(2) [\n  1,\n  0.25\n]\n', undefined],
  [['… 1000', 'b'], 'other\nGPU 1000\nb\n', undefined],
  [['100'], '1000\n', '100'],
  [['1'], '-1\n', '1'],
  [['1.5'], '105\n', '1.5'],
  [['1 23'], '12 3\n', '1 23'],
  [['[1, 2]'], '[ 1, 2, 3 ]\n', '[1, 2]'],
  [['a', 'b'], 'b\na\n', 'b'],
])('of %j, the output %j lacks %j', (expected, printed, missing) => {
  expect(missingOutput(expected, printed)).toBe(missing);
});

test('a snippet fails where it throws, prints something else or ends the process', async () => {
  const project = createProject();
  onTestFinished(() => rmSync(project, { recursive: true }));
  const page = pageOf(
    'ts',
    'using held = { [Symbol.dispose]() {} };\nconsole.log(n as number); // 4096',
    'console.log(1); // 4096',
    "throw new Error('Broken');",
    'process.exit(0);',
  );
  expect(await runSnippets(layOut(page, project), {})).toMatchObject([
    { status: 'passed' },
    { status: 'failed', message: expect.stringContaining('does not print "4096"') },
    { status: 'failed', message: expect.stringContaining('Broken') },
    { status: 'failed', message: 'The process ended inside it.' },
  ]);
});

test('shell commands must parse, and name scripts, files and options that exist', async () => {
  const page = pageOf(
    'sh',
    'npm run build && npm start -- --colours 8\nnpx vitest run tools/test/doc',
    'npm run absent\nnode examples/dist/absent.js\nnpm start -- --colors 8',
    'for each in',
  );
  expect(await shellProblems(page)).toEqual([
    'docs/sample.md: there is no `npm run absent`',
    'docs/sample.md:6: there is no examples/dist/absent.js',
    'docs/sample.md:6: there is no option --colors',
    expect.stringContaining('syntax error'),
  ]);
});
