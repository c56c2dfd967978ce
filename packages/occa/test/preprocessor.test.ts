import { type SourceProperties, translate } from '@warpline/occa';
import { describe, expect, test } from 'vitest';
import { scratch } from './scratch.ts';

const around = (before: string, text: string): string =>
  `${before}\n@kernel void k() { for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) BEGIN(${text} END); }`;

/** What `text` expands to after the directives in `before`, without white space between tokens. */
function expanded(before: string, text: string, properties: SourceProperties = {}): string {
  const { code } = translate({ source: around(before, text), mode: 'Serial', ...properties });
  const [, inside = ''] = /BEGIN\(([\s\S]*)END\)/.exec(code) ?? [];
  return inside.replace(/('.'|"(?:\\.|[^"])*")|\s+/g, '$1');
}

describe('Macros expand as in standard C', () => {
  test.each([
    ['#define A B\n#define B A + 1', 'A, B', 'A+1,B+1'],
    ['#define F(x) x * G\n#define G(x) F(x)', 'F(2)(9)', '2*9*G'],
    ['#define F(x) [x]', 'F + F (1) + F(F(2))', 'F+[1]+[[2]]'],
    [
      '#define N 4\n#define GLUE(a, b) a ## b\n#define JOIN(a, b) GLUE(a, b)',
      'GLUE(x, N), JOIN(x, N)',
      'xN,x4',
    ],
    [
      '#define T(a, b, c) a ## b ## c',
      'T(1, , 3), T(, , 3), T(, 2, ), T(1, e, 5) T(, , )',
      '13,3,2,1e5',
    ],
    [
      '#define N 4\n#define S(x) #x\n#define X(x) S(x)',
      'S(N), X(N), S( a  +\n "b\\n" )',
      '"N","4","a + \\"b\\\\n\\""',
    ],
    ['#define V(first, ...) f(first, __VA_ARGS__)', 'V(1, 2, (3, 4))', 'f(1,2,(3,4))'],
    ['#define V(a, ...) f(a, ## __VA_ARGS__)', 'V(1), V(1, 2)', 'f(1),f(1,2)'],
    ['#define V(a, ...) f(a __VA_OPT__(, 0,) __VA_ARGS__)', 'V(1), V(1, 2)', 'f(1),f(1,0,2)'],
    [
      '#define SECOND(a, b, ...) b\n#define COUNT(...) SECOND(__VA_ARGS__, 1, 0)',
      'COUNT(x), COUNT(x, y)',
      '1,y',
    ],
    ['#define NONE() 5\n#define SPACED (x) x', 'NONE() + SPACED', '5+(x)x'],
    [
      '#define A 1\n#undef A\n#define LONG 1 + \\  \n 2 // comment \\\n still one',
      'A, LONG',
      'A,1+2',
    ],
    [
      '#line 70',
      '__LINE__, __COUNTER__, __COUNTER__, OKL_MODE, OKL_VERSION, OKL("1 + 2")',
      '70,0,1,"SERIAL",20000,1+2',
    ],
    ['#define N 1', '"N // /*", \'"\', R"x(N)")x"', '"N // /*",\'"\',R"x(N)")x"'],
  ])('%j', (before, text, expected) => {
    expect(expanded(before, text)).toBe(expected);
  });

  test('tokens that meet in an expansion stay apart', () => {
    expect(
      translate({ source: around('#define M -1\n#define P +', '-M P+x'), mode: 'Serial' }).code,
    ).toContain('BEGIN(- -1 + +x');
  });
});

describe('#if', () => {
  test.each([
    ['1 + 2 * 3 == 7 && !0', true],
    ['-1 < 0u', false],
    ['(1 << 40) > 0x7fffffff and 010 == 8 and 0b11 == 3', true],
    ['-7 / 2 == -3 && -7 % 2 == -1', true],
    ['0 && 1 / 0', false],
    ["'a' == 97 ? UNKNOWN : 1", false],
    ['defined N && defined(N) && !defined(M) && N > 2', true],
    ['__has_include(<math.h>) && !__has_include("absent.h")', true],
    ['defined(OCCA_USING_GPU)', false],
  ])('%s is %s', (condition, holds) => {
    expect(
      expanded(`#define N 3\n#if ${condition}\n#define R yes\n#else\n#define R no\n#endif`, 'R'),
    ).toBe(holds ? 'yes' : 'no');
  });

  test('skips nested groups and text that is no C', () => {
    const before = `#if 0\n don't # \` \n#if 1 / 0\n#error no\n#else\n#bogus\n#endif\n#elif 1\n#define R 1\n#elif 1 / 0\n#else\n#define R 2\n#endif`;
    expect(expanded(before, 'R')).toBe('1');
  });
});

describe('Input', () => {
  test('defines, includes and headers come in that order', () => {
    const path = scratch({ 'a.h': '#if ONE\n#define TWO 2\n#endif' });
    const properties = {
      defines: { ONE: true, HALF: 0.5, BIG: 2n ** 40n },
      includes: [path('a.h')],
      headers: '#if TWO\n#define THREE 3\n#endif',
    };
    expect(expanded('', 'ONE, TWO, THREE, HALF, BIG', properties)).toBe('1,2,3,0.5,1099511627776L');
  });

  test('headers are found beside their includer and on the path, and #pragma once holds', () => {
    const path = scratch({
      'in/a.h': '#pragma once\n#include "b.h"',
      'in/b.h': '#ifdef B\n#error twice\n#endif\n#define B 2',
    });
    expect(
      expanded('#define NAME <a.h>\n#include NAME\n#include "a.h"', 'B', {
        includePaths: [path('in')],
      }),
    ).toBe('2');
  });

  test('every way of saving a file gives the same translation', () => {
    const clean = around('// note\n#define A 1 + \\\n 2', 'A');
    const saved = [
      clean.replaceAll('\n', '\r\n'),
      clean.replaceAll('\n', '\r'),
      `\uFEFF${clean.replace('note', 'naïve 温度').replaceAll(' ', '\t')}`,
      Buffer.from(clean.replace('note', 'naïve'), 'latin1'),
      Buffer.from(`\uFEFF${clean}`, 'utf16le'),
    ];
    const codeOf = (content: string | Buffer): string => {
      const file = scratch({ 'k.okl': content })('k.okl');
      return translate({ file, mode: 'CUDA' }).code.replace(file, '');
    };
    for (const content of saved) expect(codeOf(content)).toBe(codeOf(clean));
  });

  test('an error in a header points into the header', () => {
    const path = scratch({ 'k.okl': '#include "a.h"', 'a.h': '\r\n\r\n  #error not today' });
    expect(() => translate({ file: path('k.okl'), mode: 'Serial' })).toThrow(
      expect.objectContaining({
        file: path('a.h'),
        line: 3,
        column: 4,
        sourceLine: '  #error not today',
      }),
    );
  });
});

describe('Limits', () => {
  const doubling = (body: (level: number) => string): string =>
    Array.from({ length: 60 }, (_, level) => `#define M${level + 1} ${body(level)}`).join('\n');
  const deep = (open: string, close: string): string =>
    `${open.repeat(100_000)}1${close.repeat(100_000)}`;

  test.each([
    ['a large source', () => around(' '.repeat(2 ** 24), ''), /larger than 16 MiB/],
    [
      'doubling macros',
      () =>
        around(
          doubling((level) => `M${level} M${level}`),
          'M60',
        ),
      /runs away/,
    ],
    [
      'macros that vanish',
      () => around(`#define M0\n${doubling((level) => `M${level} M${level}`)}`, 'M60'),
      /runs away/,
    ],
    [
      'doubling names',
      () =>
        around(
          `#define G(a) a##a\n#define D(a) G(a)\n${doubling((level) => `D(M${level})`)}`,
          'M60',
        ),
      /runs away/,
    ],
    ['nested macro calls', () => around('#define F(x) x', deep('F(', ')')), /nest too deeply/],
    ['nested parentheses', () => around('', deep('(', ')')), /nest too deeply/],
    ['nested conditions', () => around(`#if ${deep('(', ')')}\n#endif`, ''), /nest too deeply/],
    ['a chain of negations', () => around(`#if ${deep('!', '')}\n#endif`, ''), /too long/],
    ['nested statements', () => `@kernel void k() { ${deep('if (1) ', '')}; }`, /nest too deeply/],
    ['nested declarators', () => `int ${'*'.repeat(100_000)}x;`, /nests too deeply/],
  ])('refuse %s', (_, source, message) => {
    expect(() => translate({ source: source(), mode: 'CUDA' })).toThrow(message);
  });

  test('refuse include cycles, trees of includes and endless files', () => {
    const tree = Array.from({ length: 40 }, (_, level) => [
      `${level}.h`,
      `#include "${level + 1}.h"\n`.repeat(2),
    ]);
    const path = scratch({
      'a.h': '#include "b.h"',
      'b.h': '#include "a.h"',
      ...Object.fromEntries(tree),
      '40.h': '',
    });
    expect(() => translate({ file: path('a.h'), mode: 'Serial' })).toThrow(/cycle/);
    expect(() => translate({ file: path('0.h'), mode: 'Serial' })).toThrow(/larger than 16 MiB/);
    expect(() => translate({ file: '/dev/zero', mode: 'Serial' })).toThrow(/larger than 16 MiB/);
  });

  test.each(['Serial', 'CUDA', 'OpenCL'] as const)(
    'let long expressions, lists and chains through in %s mode',
    { tags: 'long' },
    (mode) => {
      const count = 150_000;
      const source = `const int table[] = {${'7, '.repeat(count)}};
      @kernel void k(int *x) { for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) {
        x[0] = ${'i + '.repeat(count)} 1;
        ${'if (i == 9) x[1] = 2; else '.repeat(5000)} x[1] = 3;
      } }`;
      const { code } = translate({ source, mode });
      expect([/7, /g, /i \+ /g, /i == 9/g].map((piece) => code.match(piece)?.length)).toEqual([
        count,
        count,
        5000,
      ]);
    },
  );
});
