import { expect, test } from 'vitest';
import { type BackReference, checkCycles } from '../src/layers/cycles.ts';

function check(files: Record<string, string>, backReferences?: BackReference[]): string[] {
  return checkCycles(new Map(Object.entries(files)), backReferences);
}

test('two ways to one file are no cycle, and neither are packages or comments', () => {
  const files = {
    'a.ts': "import './b.ts'; import './c.ts';",
    'b.ts': "import './c.ts'; import 'a.ts';",
    'c.ts': "// import './a.ts';",
  };
  expect(check(files)).toEqual([]);
});

test.each([
  "import { A } from '../a.ts';",
  "import type { A } from '../a.ts';",
  "export * from '../a.ts';",
  "export type { A } from '../a.ts';",
  "type A = import('../a.ts').A;",
  "await import('../a.ts');",
])('%s closes a cycle', (text) => {
  expect(check({ 'a.ts': "import './parts/b.ts';", 'parts/b.ts': text })).toEqual([
    'has an import cycle:\n    a.ts\n  → parts/b.ts\n  → a.ts',
  ]);
});

test('each cycle is printed once, the shortest first', () => {
  const files = {
    'a.ts': "import './b.ts';",
    'b.ts': "import './c.ts';",
    'c.ts': "import './a.ts'; import './d.ts';",
    'd.ts': "import './d.ts';",
  };
  expect(check(files)).toEqual([
    'has an import cycle:\n    d.ts\n  → d.ts',
    'has an import cycle:\n    a.ts\n  → b.ts\n  → c.ts\n  → a.ts',
  ]);
});

test.each([
  ["import type { A } from './a.ts';", undefined],
  ["import { A } from './a.ts';", 'not an `import type`'],
  ["import { type A } from './a.ts';", 'not an `import type`'],
  ["import type { A } from './a.ts'; export * from './a.ts';", 'not an `import type`'],
  ['', 'does not exist'],
])('a back reference by "%s" has the problem: %s', (text, problem) => {
  expect(check({ 'a.ts': "import './b.ts';", 'b.ts': text }, [['b.ts', 'a.ts']])).toEqual(
    problem ? [expect.stringContaining(problem)] : [],
  );
});

test('a back reference excuses no other import', () => {
  const files = {
    'a.ts': "import './b.ts';",
    'b.ts': "import type { A } from './a.ts'; import './c.ts';",
    'c.ts': "import type { A } from './a.ts';",
  };
  expect(check(files, [['b.ts', 'a.ts']])).toEqual([expect.stringContaining('→ c.ts')]);
});
