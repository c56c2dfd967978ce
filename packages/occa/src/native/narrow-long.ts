// In a mode's own language, `long` is what its compiler makes it: 32 bits on Windows. The parser knows
// only OKL's, so it reads these names instead, which the compiler is given as the real types.
import { plainLongsIn } from '../okl/emit/wide-long.ts';
import { tokenize } from '../okl/lexer.ts';
import { TYPE_WORDS } from '../okl/parse/type-words.ts';
import type { Token, Tokens } from '../okl/syntax.ts';

const definedAs = (type: string): string =>
  `typedef ${type} _okl_long; typedef unsigned ${type} _okl_ulong;`;

/** For the compiler, before any text that was made of `withNarrowLong`'s tokens. */
export const LONG_TYPEDEFS = definedAs('long');

export function withNarrowLong(tokens: Tokens): Tokens {
  const pieces: Tokens[] = tokens.map((token) => [token]);
  for (const [start, end] of plainLongsIn(tokens)) {
    const words = tokens.slice(start, end);
    const name = words.some(({ text }) => text === 'unsigned') ? '_okl_ulong' : '_okl_long';
    pieces.fill([], start, end);
    pieces[start] = words.flatMap((word): Token | Token[] =>
      word.text === 'long' ? word.respelled(name) : TYPE_WORDS.has(word.text) ? [] : word,
    );
  }
  return [...tokenize(definedAs('int')), ...pieces.flat()];
}
