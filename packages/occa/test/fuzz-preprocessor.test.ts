import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { type Dice, fuzz, resultOrRefusal } from '@warpline/testkit/fuzz';
import { describeWith } from '@warpline/testkit/vitest';
import { tokenize } from '../dist/okl/lexer.js';
import { MacroTable } from '../dist/okl/preprocess/macros.js';
import { preprocess } from '../dist/okl/preprocess/preprocessor.js';
import { needsOf } from './modes.ts';

const NAMES = ['A', 'B', 'F', 'G', 'V'];
const HEADS = ['A', 'B', 'F(x)', 'G(x, y)', 'V(x, ...)'];

function uses(dice: Dice, atoms: readonly string[], depth = 0): string {
  const inner = (): string => uses(dice, atoms, depth + 1);
  const calls = [
    () => `F(${inner()})`,
    () => `G(${inner()},${inner()})`,
    () => `V(${dice.some(1, 3, inner)})`,
    () => `(${inner()})`,
  ];
  const one = (): string => (depth < 2 && dice.oneIn(2) ? dice.pick(calls)() : dice.pick(atoms));
  return dice.some(0, 3, one).join(' ');
}

function macros(dice: Dice): string {
  const plain = [...NAMES, 'a', '1', '+', '"s\\n"'];
  const definitions = HEADS.map((head) => {
    const own = [
      ...(head.includes('x') ? ['x', 'x', '#x', 'a ## x', 'x ## 1'] : []),
      ...(head.includes('y') ? ['y', 'x ## y'] : []),
      ...(head.includes('...') ? ['__VA_ARGS__', '#__VA_ARGS__', '__VA_OPT__(x,)'] : []),
    ];
    return `#define ${head} ${uses(dice, [...plain, ...own], 1)}\n`;
  });
  return definitions.join('') + dice.some(1, 3, () => uses(dice, plain)).join(' ;\n');
}

const NUMBERS =
  `0 1 2 7 63 1u 0u 010 0xff 0b11 1'0 'a' '\\n' 3L 2147483648 4294967295 9223372036854775807
  0xffffffffffffffff true unknown defined(A) (-1)`.split(/\s+/);

function condition(dice: Dice, depth = 0): string {
  if (depth > 3 || dice.oneIn(4)) return dice.pick(NUMBERS);
  const inner = (): string => condition(dice, depth + 1);
  return dice.pick([
    () => `${dice.pick('-+~!')} ${inner()}`,
    () => `(${inner()})`,
    () => `${inner()} ? ${inner()} : ${inner()}`,
    () => `((${inner()}) ${dice.pick(['<<', '>>'])} ${dice.below(64)})`,
    () => `${inner()} ${dice.pick('+ - * / % & | ^ < > <= >= == != && ||'.split(' '))} ${inner()}`,
    () => `${inner()} ${dice.pick('+-*<')} ${inner()}`,
  ])();
}

/** Compilers may space a stringified argument as they like, where macros in it were replaced. */
const spelled = (tokens) => tokens.map(({ text }) => text.replaceAll(' ', '')).join(' ');

function agreesWithCompiler(text: string): void {
  const flags = ['-E', '-P', '-std=c++20', '-Werror', '-x', 'c++', '-'];
  const theirs = spawnSync('c++', flags, { input: text, encoding: 'utf8' });
  const options = { macros: new MacroTable(), includePaths: [], strictHeaders: true, warn() {} };
  const ours = resultOrRefusal(() => preprocess([{ name: 'a.okl', text }], options));
  if (theirs.status !== 0) return;
  // Strings with a suffix, which C++ allows, are no part of OKL.
  if (ours instanceof Error && /pasting '".*' and '\w+'/.test(ours.message)) return;
  if (ours instanceof Error) throw ours;
  assert.equal(spelled(ours.tokens), spelled(tokenize(theirs.stdout)));
}

describeWith("against the C++ compiler's preprocessor", needsOf.Serial, () => {
  fuzz('macros expand alike', {
    cases: 20,
    make: (dice) => ({ text: macros(dice) }),
    check: ({ text }) => agreesWithCompiler(text),
  });

  fuzz('conditions hold alike', {
    cases: 20,
    make: (dice) => ({ text: `#define A\n#if ${condition(dice)}\nyes\n#else\nno\n#endif\n` }),
    check: ({ text }) => agreesWithCompiler(text),
  });
});
