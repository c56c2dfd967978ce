import { effectsOfTokens } from '../analyse/effects.ts';
import { integerOf, typeOfValue } from '../evaluate/constants.ts';
import { code } from '../lexer.ts';
import { isAscending, strideOf } from '../lower/ranges.ts';
import type { CountedLoop, Range, Token, Tokens } from '../syntax.ts';
import { nameOf } from '../tree.ts';
import { isInteger, type ScalarType, sizeOf } from '../types.ts';

const MACROS = { '<': 'BELOW', '<=': 'UP_TO', '>': 'ABOVE', '>=': 'DOWN_TO' } as const;

/**
 * Macros that count iterations in 64 bits, whatever the types of the start and the bound: the test
 * keeps C's own conversions, and a real bound is rounded the way that the test would treat it.
 * `badLoop` is the count of a loop whose step or tile size is not positive.
 */
export function countingMacros(badLoop: string): string {
  return `#define _OKL_CEIL(x) ((long)(x) + ((long)(x) < (x)))
#define _OKL_FLOOR(x) ((long)(x) - ((long)(x) > (x)))
#define _OKL_STEPS(span, stride) ((stride) > 0 ? (span) / (stride) + 1 : ${badLoop})
#define _OKL_BELOW(a, b, s) ((a) < (b) ? _OKL_STEPS(_OKL_CEIL(b) - 1 - (long)(a), s) : 0)
#define _OKL_UP_TO(a, b, s) ((a) <= (b) ? _OKL_STEPS(_OKL_FLOOR(b) - (long)(a), s) : 0)
#define _OKL_ABOVE(a, b, s) ((a) > (b) ? _OKL_STEPS((long)(a) - _OKL_FLOOR(b) - 1, s) : 0)
#define _OKL_DOWN_TO(a, b, s) ((a) >= (b) ? _OKL_STEPS((long)(a) - _OKL_CEIL(b), s) : 0)
#define _OKL_TILES(count, size) ((size) > 0 ? ((count) + (size) - 1) / (size) : ${badLoop})
#define _OKL_LEAST(a, b) ((a) < (b) ? (a) : (b))
#define _OKL_COPY(to, from) for (unsigned long _okl_byte = 0; _okl_byte < sizeof(to); ++_okl_byte) \\
  ((char *)&(to))[_okl_byte] = ((const char *)&(from))[_okl_byte]
`;
}

const typeName = ({ iterator }: Range): string => (iterator.type as ScalarType).name;

function countOfRange(range: Range): Token[] {
  const { start, comparison, bound, step, subtracts } = range;
  const stride = code`${isAscending(range) === subtracts ? '-' : ''}(long)(${step})`;
  return code`${`_OKL_${MACROS[comparison]}`}((${typeName(range)})(${start}), (${bound}), ${stride})`;
}

/** How many iterations a loop has. */
export function countOf({ range, part, tile }: CountedLoop): Token[] {
  const whole = countOfRange(range);
  if (!tile) return whole;
  const size = code`(long)(${tile.size})`;
  if (part === 'tiles') return code`_OKL_TILES(${whole}, ${size})`;
  return tile.checked ? code`_OKL_LEAST(${size}, ${whole} - ${tile.counter} * ${size})` : size;
}

/**
 * How many iterations are left from the start of a tile that exists, for the usual tile: a 32-bit
 * iterator that steps by one, between integers that are not read from memory. The count then fits
 * 32 bits, and a GPU needs a third of the instructions that `countOf` takes.
 */
export function restOfTiles({ range, part, tile }: CountedLoop): Token[] | undefined {
  if (part !== 'within' || !tile?.checked) return undefined;
  const { iterator, start, bound, comparison, step } = range;
  const isUsual =
    sizeOf(iterator.type) === 4 &&
    strideOf(range, integerOf(step) ?? 0) === 1 &&
    isInteger(typeOfValue(bound)) &&
    [start, bound].every((tokens) => effectsOfTokens(tokens).reads.size === 0);
  if (!isUsual) return undefined;
  const [first, last] = [
    code`(unsigned)(${typeName(range)})(${start})`,
    code`(unsigned)(${bound})`,
  ];
  const span = isAscending(range) ? code`${last} - ${first}` : code`${first} - ${last}`;
  const passed = code`(unsigned)${tile.counter} * (unsigned)(${tile.size})`;
  return code`${span} ${comparison.length === 2 ? '+ 1' : ''} - ${passed}`;
}

/** Declares the user's iterator with the value that it has at iteration `index` of a loop. */
export function iteratorDeclaration({ range, tile }: CountedLoop, index: string): Tokens {
  const { iterator, start, step, subtracts } = range;
  const type = typeName(range);
  const position = tile
    ? code`(${tile.counter} * (long)(${tile.size}) + ${index})`
    : code`${index}`;
  const value = code`(${type})(${start}) ${subtracts ? '-' : '+'} ${position} * (long)(${step})`;
  const deduced = iterator.specifiers.some(({ text }) => text === 'auto');
  return code`${deduced ? type : iterator.specifiers} ${nameOf(iterator)} = (${type})(${value});`;
}
