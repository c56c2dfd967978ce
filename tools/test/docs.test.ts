import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parseGivens, selectGivens } from '../src/docs/givens.ts';
import { brokenLinks, fencesOf } from '../src/docs/markdown.ts';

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
  const text =
    "## The `x` kernel's end\n[a](#the-x-kernels-end) `[b](code)`\n[c](a.md#end) [d](b.md)";
  writeFileSync(join(folder, 'a.md'), text);
  expect(brokenLinks(join(folder, 'a.md'), text)).toEqual([
    { line: 3, target: 'a.md#end' },
    { line: 3, target: 'b.md' },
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
