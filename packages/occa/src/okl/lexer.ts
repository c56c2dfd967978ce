import { createSource, fail, type Source } from './source.ts';
import { Token, type TokenKind, type Tokens } from './syntax.ts';
import { append } from './tokens.ts';

const NAME = /[A-Za-z_$\p{ID_Start}][\w$\p{ID_Continue}]*/uy;
const NUMBER = /\.?\d(?:[eEpP][+-]|'\w|[\w.]){0,1000}/y;
const PUNCTUATOR =
  /<<=|>>=|\.\.\.|->\*?|\+\+|--|<<|>>|&&|\|\||::|##|[-+*/%&|^<>=!]=?|[~?:;,.()[\]{}#@]/y;
const LITERAL_PREFIX = /^(?:u8|[uUL])?R?$/;
const RAW_OPENING = /"([^\s()\\]{0,16})\(/y;

const NEWLINE = 10;
const SLASH = 47;
const STAR = 42;

const isBlank = (code: number): boolean => code === 32 || code === 9 || code === 11 || code === 12;
const isDigit = (code: number): boolean => code >= 48 && code <= 57;
const startsName = (code: number): boolean =>
  ((code | 32) >= 97 && (code | 32) <= 122) || code === 95 || code === 36 || code > 127;

/** Reads preprocessing tokens from a source, one at a time. */
export class Lexer {
  /** Replaced by `#line`, with the same text. */
  source: Source;
  offset = 0;
  /** Whether the token last returned was the first on its line. */
  startedLine = false;
  readonly #text: string;
  #atLineStart = true;
  #spaced = false;

  constructor(source: Source) {
    this.source = source;
    this.#text = source.text;
  }

  next(): Token | undefined {
    for (this.#skipBlanks(); this.#text.charCodeAt(this.offset) === NEWLINE; this.#skipBlanks()) {
      this.offset++;
      this.#atLineStart = true;
      this.#spaced = true;
    }
    return this.offset < this.#text.length ? this.#read() : undefined;
  }

  /** The tokens up to the end of the line. */
  restOfLine(): Token[] {
    const tokens: Token[] = [];
    for (this.#skipBlanks(); this.offset < this.#text.length; this.#skipBlanks()) {
      if (this.#text.charCodeAt(this.offset) === NEWLINE) break;
      tokens.push(this.#read());
    }
    return tokens;
  }

  #skipBlanks(): void {
    const text = this.#text;
    for (; ; this.#spaced = true) {
      const code = text.charCodeAt(this.offset);
      const following = code === SLASH ? text.charCodeAt(this.offset + 1) : 0;
      if (isBlank(code)) this.offset++;
      else if (following === SLASH) this.offset = this.#lineEnd();
      else if (following === STAR) {
        const end = text.indexOf('*/', this.offset + 2);
        if (end < 0) fail(this, 'this comment is never closed');
        this.offset = end + 2;
      } else return;
    }
  }

  #lineEnd(): number {
    const end = this.#text.indexOf('\n', this.offset);
    return end < 0 ? this.#text.length : end;
  }

  #read(): Token {
    const text = this.#text;
    const start = this.offset;
    const code = text.charCodeAt(start);
    if (startsName(code) && this.#matches(NAME)) {
      const end = NAME.lastIndex;
      const quoted = text[end] === '"' || text[end] === "'";
      if (!quoted || !LITERAL_PREFIX.test(text.slice(start, end))) return this.#take('name', end);
      return text[end - 1] === 'R' ? this.#readRaw(end) : this.#readQuoted(end);
    }
    if ((isDigit(code) || code === 46) && this.#matches(NUMBER)) {
      return this.#take('number', NUMBER.lastIndex);
    }
    if (this.#matches(PUNCTUATOR)) return this.#take('punctuator', PUNCTUATOR.lastIndex);
    if (text[start] === '"' || text[start] === "'") return this.#readQuoted(start);
    return this.#take('invalid', start + ((text.codePointAt(start) as number) > 0xffff ? 2 : 1));
  }

  #matches(pattern: RegExp): boolean {
    pattern.lastIndex = this.offset;
    return pattern.test(this.#text);
  }

  #readQuoted(open: number): Token {
    const text = this.#text;
    const quote = text[open];
    for (let index = open + 1; index < text.length && text[index] !== '\n'; index++) {
      if (text[index] === quote) {
        return this.#take(quote === '"' ? 'string' : 'character', index + 1);
      }
      if (text[index] === '\\') index++;
    }
    return this.#take('invalid', this.#lineEnd());
  }

  #readRaw(open: number): Token {
    RAW_OPENING.lastIndex = open;
    const opening = RAW_OPENING.exec(this.#text);
    if (!opening) return this.#take('invalid', this.#lineEnd());
    const closing = `)${opening[1]}"`;
    const end = this.#text.indexOf(closing, RAW_OPENING.lastIndex);
    if (end < 0) fail(this, 'this raw string is never closed');
    return this.#take('string', end + closing.length);
  }

  #take(kind: TokenKind, end: number): Token {
    const token = new Token(kind, this.#text.slice(this.offset, end), this, this.#spaced);
    this.offset = end;
    this.startedLine = this.#atLineStart;
    this.#atLineStart = false;
    this.#spaced = false;
    return token;
  }
}

/** The tokens of a text that has no place of its own in the user's source. */
export function tokenize(text: string): Token[] {
  const lexer = new Lexer(createSource('', text));
  const tokens: Token[] = [];
  for (let token = lexer.next(); token; token = lexer.next()) {
    token.source = undefined;
    tokens.push(token);
  }
  return tokens;
}

/** What can be spliced into {@link code}. */
export type Fragment = Tokens | Token | string | number | bigint;

const NOWHERE = { source: undefined, offset: 0 };

/** Most fragments are one word, which needs no lexer. */
function tokenizeFragment(text: string): Tokens {
  if (/^[A-Za-z_]\w*$/.test(text)) return [new Token('name', text, NOWHERE)];
  return text === '' ? [] : tokenize(text);
}

const lexedTemplates = new WeakMap<TemplateStringsArray, Token[][]>();

/** Generated code as tokens. Spliced tokens keep their meanings and their places. */
export function code(literals: TemplateStringsArray, ...fragments: Fragment[]): Token[] {
  let lexed = lexedTemplates.get(literals);
  if (!lexed) {
    lexed = literals.map(tokenize);
    lexedTemplates.set(literals, lexed);
  }
  const tokens = (lexed[0] as Token[]).slice();
  for (let index = 0; index < fragments.length; index++) {
    const fragment = fragments[index] as Fragment;
    const start = tokens.length;
    if (fragment instanceof Token) tokens.push(fragment);
    else
      append(tokens, typeof fragment === 'object' ? fragment : tokenizeFragment(String(fragment)));
    const first = tokens[start];
    const spaced = (literals[index] as string).endsWith(' ');
    if (first && first.spaced !== spaced) tokens[start] = first.movedTo(first, spaced);
    append(tokens, lexed[index + 1] as Token[]);
  }
  return tokens;
}

/** The pieces in a row, with `separator` between them. */
export function joined(pieces: readonly Tokens[], separator: string): Token[] {
  if (pieces.length === 1) return (pieces[0] as Tokens).slice();
  const between = tokenize(separator === ',' ? separator : ` ${separator}`);
  const tokens: Token[] = [];
  pieces.forEach((piece, index) => {
    append(tokens, index === 0 ? piece : code`${between} ${piece}`);
  });
  return tokens;
}
