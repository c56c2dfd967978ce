// OKL's `long` has 64 bits. On Windows a C++ compiler's has 32, and so has NVRTC's.
import { Lexer } from '../lexer.ts';
import { QUALIFIERS, TYPE_WORDS } from '../parse/type-words.ts';
import { createSource } from '../source.ts';
import type { Program, Token, Tokens } from '../syntax.ts';

export const hasNarrowLong = (): boolean => process.platform === 'win32';

const isTypeWord = (token: Token | undefined): boolean =>
  token !== undefined && (TYPE_WORDS.has(token.text) || QUALIFIERS.has(token.text));

/** The ranges of keywords that name `long` or `unsigned long`, and neither `long long` nor `long double`. */
export function* plainLongsIn(tokens: Tokens): Generator<[start: number, end: number]> {
  for (let start = 0, end = 0; start < tokens.length; start = ++end) {
    let wide = 0;
    let hasLong = false;
    for (; isTypeWord(tokens[end]); end++) {
      const { text } = tokens[end] as Token;
      hasLong ||= text === 'long';
      if (text === 'long' || text === 'double') wide++;
    }
    if (hasLong && wide === 1) yield [start, end];
  }
}

const LONG_LITERAL = /^(0x[\da-f']+|0b[01']+|[\d']+)(u?)l(u?)$/i;

/** The library's names that mean a `long`, and how each is spelled for a `long long`. */
const LIBRARY_NAMES: readonly (readonly [RegExp, string])[] = [
  [/^(labs|ldiv(?:_t)?|lr(?:int|ound)[fl]?)$/, 'l$1'],
  [/^(atol|strtou?l|__builtin_(?:clz|ctz|clrsb|ffs|parity|popcount)l)$/, '$1l'],
  [/^(U?)(LONG_M(?:AX|IN))$/, '$1L$2'],
];
const CUDA_NAMES = [...LIBRARY_NAMES, [/^((?:make_)?u?long)([1-4])$/, '$1long$2']] as const;

const FORMAT = /%(?:%|([-+ #0-9.*]*l)(?=[diouxX]))/g;

/** Rewrites translated C++ so that it means the same where `long` has 32 bits. Its lines stay. */
export function withWideLong(code: string, { declared, names }: Program, isCuda: boolean): string {
  const source = createSource('', code);
  const lexer = new Lexer(source);
  const tokens: Token[] = [];
  for (let token = lexer.next(); token; token = lexer.next()) {
    if (token.text === 'include' && tokens.at(-1)?.text === '#') lexer.restOfLine();
    else tokens.push(token);
  }
  const longs = new Set<Token | undefined>();
  for (const [start, end] of plainLongsIn(tokens))
    longs.add(tokens.slice(start, end).find(({ text }) => text === 'long'));
  const rules = isCuda ? CUDA_NAMES : LIBRARY_NAMES;
  const prints = [...names].some((name) => name.endsWith('printf'));
  const widened = (token: Token, before: Token | undefined): string => {
    const { kind, text } = token;
    if (longs.has(token)) return 'long long';
    if (kind === 'number') return text.replace(LONG_LITERAL, '$1$2$3LL');
    // A format may reach `printf` through a variable, so every string counts but a file's name.
    if (prints && kind === 'string' && before?.kind !== 'number')
      return text.replace(FORMAT, (whole, head) => (head ? `${whole}l` : whole));
    const rule = kind === 'name' && !declared.has(text) && rules.find(([form]) => form.test(text));
    return rule ? text.replace(rule[0], rule[1]) : text;
  };
  const pieces: string[] = [];
  let copied = 0;
  tokens.forEach((token, index) => {
    const text = widened(token, tokens[index - 1]);
    if (text === token.text) return;
    pieces.push(source.text.slice(copied, token.offset), text);
    copied = token.offset + token.text.length;
  });
  return pieces.join('') + source.text.slice(copied);
}
