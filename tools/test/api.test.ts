import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { compareReports } from '../src/api/report.ts';
import { findProblems } from '../src/api/rules.ts';
import { Surface } from '../src/api/surface.ts';

function packageOf(files: Record<string, string>) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'warpline-api-')));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'package.json'), '{ "name": "sample" }');
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return { folder, types: join(folder, 'index.d.ts') };
}

function read(files: Record<string, string>) {
  const { types } = packageOf(files);
  const surface = new Surface([types]);
  const declarations = surface.exportsOf(types).flatMap((each) => each.declarations);
  return { problems: findProblems(surface, declarations).map(({ message }) => message) };
}

test('the report has exports, namespaces and what they lead to, and no comments', {
  tags: 'long',
}, () => {
  const sample = packageOf({
    'index.d.ts': "export { make, type Made } from './a.js'; export * as ops from './b.js';",
    'a.d.ts': `type Size = 1 | 2; export interface Options { size: Size }
      export interface Unused {}
      /** Secret. */ export declare class Made { private constructor(); }
      /** Makes. */ export declare function make(options: Options): Made;`,
    'b.d.ts': '/** Adds. */ export declare const add: number;',
  });
  const whole = { ...sample, report: join(sample.folder, 'api/whole.api.md') };
  const part = { ...sample, report: join(sample.folder, 'api/part.api.md'), only: ['make'] };
  compareReports([whole, part], { update: true });

  const report = readFileSync(whole.report, 'utf8');
  for (const text of ['class Made', 'function make', 'namespace ops', 'const add', 'Size = 1 | 2'])
    expect(report).toContain(text);
  expect(report).not.toMatch(/Unused|Secret/);
  expect(readFileSync(part.report, 'utf8').match(/function make|class Made|Size|ops/g)).toEqual([
    'function make',
  ]);

  writeFileSync(join(sample.folder, 'b.d.ts'), '/** Adds. */ export declare const add: bigint;');
  expect(compareReports([whole, part])).toEqual([whole.report]);
  expect(readFileSync(whole.report, 'utf8')).toBe(report);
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
