import assert from 'node:assert/strict';
import { translate } from '@warpline/occa';
import { fuzz, mutateText, mutateValue, pump, resultOrRefusal } from '@warpline/testkit/fuzz';
import { readLog } from '../dist/engine/building.js';
import { splitWords } from '../dist/flags.js';

const PIECES = ['-D', 'a', '=', ' ', '\t', '"', "'", '\\', '$(x)', ';', 'é'];

fuzz('quoted flags come back as they were', {
  cases: 1000,
  make(dice) {
    const words = dice.some(0, 4, () => dice.some(1, 5, () => dice.pick(PIECES)));
    const quote = (piece: string): string => {
      const marks = ['"', "'"].filter((mark) => mark !== piece);
      const mark = dice.pick(/[\s"']/.test(piece) ? marks : [...marks, '']);
      return mark + piece + mark;
    };
    return {
      text: words.map((word) => word.map(quote).join('')).join(dice.pick([' ', '\n  '])),
      words: words.map((word) => word.join('')),
    };
  },
  check: ({ text, words }) => assert.deepEqual(splitWords(text, 'flags'), words),
});

fuzz('any flags are split, or refused', {
  cases: 8,
  make: (dice) => pump(dice, mutateText(dice, [`-O3 -DA="b c" -I'd e'`])),
  check: (text) => resultOrRefusal(() => splitWords(text, 'flags')),
});

const PROPERTIES = {
  source:
    '@kernel void k(int *x) { for (int i = 0; i < N; ++i; @tile(4, @outer, @inner)) x[i] = 1; }',
  mode: 'Serial',
  defines: { N: 4 },
  'defines/F(x)': 'x',
  headers: ['typedef int word;'],
  includes: [],
  includePaths: ['.'],
  okl: { include_paths: [], add_barriers: true },
  'okl/strict_headers': true,
  serial: { include_std: true },
};

fuzz('any properties are taken, or refused', {
  cases: 500,
  make: (dice) => mutateValue(dice, PROPERTIES),
  check: (properties) => resultOrRefusal(() => translate(properties)),
});

const LOG = `a.okl: In function 'void k(int*)':
a.okl:3:7: error: 'y' was not declared in this scope
kernel.cpp:9:1:   required from here
a.okl:2:5: note: in expansion of macro 'F'
error: <kernel>:2:3 <Spelling=a.okl:1:1>: use of undeclared identifier`;

fuzz("any compiler's log is read", {
  cases: 100,
  make(dice) {
    const log = mutateText(dice, [LOG]);
    return dice.oneIn(12) ? pump(dice, log) : log;
  },
  check(log) {
    const compilation = { sources: new Map([['a.okl', {}]]), code: '#line 3 "a.okl"\nx\ny' };
    for (const { line } of readLog(log, compilation)) assert.ok(line >= 0, 'A line is no number');
  },
});
