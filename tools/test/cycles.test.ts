import { expect, test } from 'vitest';
import { checkCycles } from '../src/layers/cycles.ts';

function check(files: Record<string, string>): string[] {
  return checkCycles(new Map(Object.entries(files)));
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
  "export {}; declare module '../a.ts' {}",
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
