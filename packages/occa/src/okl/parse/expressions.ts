import { noteAllocation } from '../heap.ts';
import { fail, MOST_NESTING } from '../source.ts';
import { Token, type Tokens } from '../syntax.ts';
import { closingAngleOf, closingOf, words } from '../tokens.ts';
import type { Type } from '../types.ts';
import type { Expression } from './expression-tree.ts';
import { NotUnderstood } from './not-understood.ts';
import { readTypeName } from './type-words.ts';

const LEVELS = ['||', '&&', '|', '^', '&', '== !=', '< <= > >=', '<< >>', '+ -', '* / %'];
const PRECEDENCE = new Map(
  LEVELS.flatMap((operators, level) => operators.split(' ').map((text) => [text, level] as const)),
);
const ASSIGNMENTS = words('= += -= *= /= %= &= |= ^= <<= >>=');
const PREFIXES = words('+ - ! ~ * & ++ --');
export const CAST_WORDS = words('static_cast reinterpret_cast const_cast');

/** Keeps trees shallow enough for every stage to recurse over them. */
const MOST_OPERATORS_DEEP = 800;

const NOTHING = new Token('punctuator', '', { source: undefined, offset: 0 });

const NO_TOKENS: Tokens = [];

class ExpressionParser {
  readonly #tokens: Tokens;
  index: number;
  #operators = 0;
  #depth = 0;

  constructor(tokens: Tokens, index: number) {
    this.#tokens = tokens;
    this.index = index;
  }

  get #ahead(): string {
    return this.#tokens[this.index]?.text ?? '';
  }

  refuse(): never {
    const token = this.#tokens[this.index];
    const reason = token ? `unexpected '${token.text}'` : 'the expression ends too early';
    throw new NotUnderstood(token ?? this.#tokens.at(-1) ?? NOTHING, reason);
  }

  #take(expected?: string): Token {
    const token = this.#tokens[this.index];
    if (!token || (expected && token.text !== expected)) this.refuse();
    this.index++;
    return token;
  }

  #takeOperator(): Token {
    const token = this.#take();
    if (++this.#operators > MOST_OPERATORS_DEEP)
      throw new NotUnderstood(token, 'the expression is too long');
    return token;
  }

  /** Takes an opening bracket. Those of an `#if` have not been checked for depth before. */
  #descend(): Token {
    const token = this.#take();
    if (++this.#depth > MOST_NESTING) throw new NotUnderstood(token, 'brackets nest too deeply');
    return token;
  }

  /** Nodes are written out whole: adding their common members afterwards is slow. */
  #node(node: Expression): Expression {
    noteAllocation();
    return node;
  }

  sequence(): Expression {
    const from = this.index;
    let left = this.#assignment();
    while (this.#ahead === ',') {
      left = this.#node({
        kind: 'binary',
        at: this.#takeOperator(),
        from,
        left,
        right: this.#assignment(),
        to: this.index,
      });
    }
    return left;
  }

  #assignment(): Expression {
    const from = this.index;
    const left = this.#binary(0);
    if (ASSIGNMENTS.has(this.#ahead)) {
      return this.#node({
        kind: 'assignment',
        at: this.#takeOperator(),
        from,
        left,
        right: this.#assignment(),
        to: this.index,
      });
    }
    if (this.#ahead !== '?') return left;
    const at = this.#takeOperator();
    const yes = this.sequence();
    this.#take(':');
    return this.#node({
      kind: 'choice',
      at,
      from,
      test: left,
      yes,
      no: this.#assignment(),
      to: this.index,
    });
  }

  #binary(lowest: number): Expression {
    const from = this.index;
    let left = this.unary();
    for (let level = PRECEDENCE.get(this.#ahead); level !== undefined && level >= lowest; ) {
      left = this.#node({
        kind: 'binary',
        at: this.#takeOperator(),
        from,
        left,
        right: this.#binary(level + 1),
        to: this.index,
      });
      level = PRECEDENCE.get(this.#ahead);
    }
    return left;
  }

  #typeInParentheses(): Type | undefined {
    const reading = this.#ahead === '(' ? readTypeName(this.#tokens, this.index + 1) : undefined;
    if (!reading || this.#tokens[reading.end]?.text !== ')') return undefined;
    this.#takeOperator();
    this.index = reading.end + 1;
    return reading.type;
  }

  unary(): Expression {
    const from = this.index;
    const at = this.#tokens[from] ?? this.refuse();
    if (PREFIXES.has(at.text)) {
      return this.#node({
        kind: 'prefix',
        at: this.#takeOperator(),
        from,
        operand: this.unary(),
        to: this.index,
      });
    }
    if (at.text === 'sizeof') {
      this.#takeOperator();
      const type = this.#typeInParentheses();
      return type
        ? this.#node({ kind: 'sizeof', at, from, type, to: this.index })
        : this.#node({ kind: 'sizeof', at, from, type, operand: this.unary(), to: this.index });
    }
    const type = this.#typeInParentheses();
    return type
      ? this.#node({ kind: 'cast', at, from, type, operand: this.unary(), to: this.index })
      : this.#postfix();
  }

  #postfix(): Expression {
    const from = this.index;
    for (let base = this.#primary(); ; ) {
      const text = this.#ahead;
      if (text === '[') {
        const at = this.#takeOperator();
        const index = this.sequence();
        this.#take(']');
        base = this.#node({ kind: 'index', at, from, base, index, to: this.index });
      } else if (text === '(') {
        this.#takeOperator();
        base = this.#node({
          kind: 'call',
          at: base.at,
          from,
          callee: base,
          values: this.#values(')'),
          to: this.index,
        });
      } else if (text === '.' || text === '->') {
        base = this.#node({
          kind: 'member',
          at: this.#takeOperator(),
          from,
          base,
          field: this.#take().text,
          to: this.index,
        });
      } else if (text === '++' || text === '--') {
        base = this.#node({
          kind: 'postfix',
          at: this.#takeOperator(),
          from,
          operand: base,
          to: this.index,
        });
      } else return base;
    }
  }

  /** Values side by side make a tree no deeper than the deepest of them. */
  #values(closer: string): Expression[] {
    const values: Expression[] = [];
    const before = this.#operators;
    let deepest = before;
    while (this.#ahead !== closer) {
      this.#operators = before;
      values.push(this.#assignment());
      deepest = Math.max(deepest, this.#operators);
      if (this.#ahead !== closer) this.#take(',');
    }
    this.#operators = deepest;
    this.#take();
    return values;
  }

  #parenthesized(): Expression {
    if (this.#ahead !== '(') this.refuse();
    this.#descend();
    const inner = this.sequence();
    this.#take(')');
    this.#depth--;
    return inner;
  }

  #primary(): Expression {
    const tokens = this.#tokens;
    const from = this.index;
    const at = tokens[from] as Token;
    if (at.text === '(') {
      const inner = this.#parenthesized();
      return Object.assign(inner, { from, to: this.index });
    }
    if (at.text === '{') {
      this.#descend();
      const values = this.#values('}');
      this.#depth--;
      return this.#node({ kind: 'list', at, from, type: undefined, values, to: this.index });
    }
    if (at.kind === 'number' || at.kind === 'character' || at.kind === 'string') {
      do this.#take();
      while (at.kind === 'string' && tokens[this.index]?.kind === 'string');
      return this.#node({ kind: 'literal', at, from, to: this.index });
    }
    const named = CAST_WORDS.has(at.text);
    const reading = readTypeName(tokens, named ? from + 2 : from);
    if (reading) {
      const { type, end } = reading;
      this.index = end;
      if (named) this.#take('>');
      const empty = this.#ahead === '(' && closingOf(tokens, end) === end + 1;
      if (!named && (this.#ahead === '{' || type.kind !== 'scalar' || empty)) {
        const closer = this.#ahead === '{' ? '}' : ')';
        this.#take(closer === '}' ? '{' : '(');
        return this.#node({
          kind: 'list',
          at,
          from,
          type,
          values: this.#values(closer),
          to: this.index,
        });
      }
      return this.#node({
        kind: 'cast',
        at,
        from,
        type,
        operand: this.#parenthesized(),
        to: this.index,
      });
    }
    return this.#name();
  }

  #name(): Expression {
    const tokens = this.#tokens;
    const from = this.index;
    if (this.#ahead === '::') this.index++;
    for (;;) {
      if (tokens[this.index]?.kind !== 'name') this.refuse();
      const at = this.#take();
      let templateArguments = NO_TOKENS;
      const opens = this.#ahead === '<' && at.meaning?.kind !== 'variable';
      const close = opens ? closingAngleOf(tokens, this.index) : undefined;
      if (close !== undefined && /^(?:\(|::)$/.test(tokens[close + 1]?.text ?? '')) {
        templateArguments = tokens.slice(this.index + 1, close);
        this.index = close + 1;
      }
      if (this.#ahead !== '::')
        return this.#node({ kind: 'name', at, from, templateArguments, to: this.index });
      this.index++;
    }
  }
}

/** Parses resolved tokens. Throws {@link NotUnderstood}. */
export function parseExpression(tokens: Tokens): Expression {
  const parser = new ExpressionParser(tokens, 0);
  const expression = parser.sequence();
  if (parser.index < tokens.length) parser.refuse();
  return expression;
}

/** Ends the translation unless the tokens are one expression. */
export function checkExpression(tokens: Tokens): void {
  try {
    parseExpression(tokens);
  } catch (thrown) {
    if (thrown instanceof NotUnderstood) fail(thrown.at, thrown.reason);
    throw thrown;
  }
}

/** Parses the operand that starts at `index`, with its prefixes and suffixes. */
export function parseOperand(tokens: Tokens, index: number): Expression {
  return new ExpressionParser(tokens, index).unary();
}
