import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { writeReport } from '../src/api/report.ts';
import { findProblems } from '../src/api/rules.ts';
import { Surface } from '../src/api/surface.ts';

function read(files: Record<string, string>) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'warpline-api-')));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const surface = new Surface([join(folder, 'index.d.ts')]);
  const exports = surface.exportsOf(join(folder, 'index.d.ts'));
  const problems = findProblems(
    surface,
    exports.flatMap(({ declarations }) => declarations),
  );
  return {
    report: writeReport(surface, folder, 'sample', [{ specifier: 'sample', exports }]),
    problems: problems.map(({ message }) => message),
  };
}

test('the report has exports, namespaces and what they lead to, and no comments', () => {
  const { report, problems } = read({
    'index.d.ts': "export { make, type Made } from './a.js'; export * as ops from './b.js';",
    'a.d.ts': `type Size = 1 | 2; export interface Options { size: Size }
      export interface Unused {}
      /** Secret. */ export declare class Made { private constructor(); }
      /** Makes. */ export declare function make(options: Options): Made;`,
    'b.d.ts': '/** Adds. */ export declare const add: number;',
  });
  expect(problems).toEqual([]);
  expect(report).toMatch(/type only\nclass Made[\s\S]*function make[\s\S]*As ops\.add\nconst add/);
  expect(report).toMatch(/Not exported[\s\S]*interface Options[\s\S]*type Size = 1 \| 2/);
  expect(report).not.toMatch(/Unused|Secret/);
});

test('missing TSDoc, any and a stripped constructor are problems', () => {
  const { problems } = read({
    'index.d.ts': `declare abstract class Base { protected constructor();
        /** Yes. */ a: 1; b: 1; }
      /** Yes. */ export declare class Child extends Base { a: 1; c: 1; protected d: 1; }
      /** Yes. */ export declare class Stripped {}
      export declare function loose(value: any): void;
      export {};`,
  });
  expect(problems).toEqual([
    'Child.c has no TSDoc',
    expect.stringContaining('Stripped has an implicit public constructor'),
    'loose has no TSDoc',
    'loose uses any',
    'Base.b has no TSDoc',
  ]);
});
