import { tokenize } from '../lexer.ts';
import { fail, MOST_NESTING } from '../source.ts';
import { Token, type Tokens } from '../syntax.ts';
import { append, closingOf } from '../tokens.ts';

export interface Macro {
  /** Undefined for an object-like macro. The variadic parameter, if any, is the last. */
  readonly parameters: ReadonlyMap<string, number> | undefined;
  readonly variadic: boolean;
  /** A function for the macros whose value depends on where they stand. */
  readonly body: Tokens | ((at: Token) => Tokens);
  /** True while its own expansion is being rescanned. */
  busy: boolean;
}

/** The most tokens that one use of a macro, and all uses together, may go through. */
const MOST_TOKENS_PER_USE = 1_000_000;
const MOST_TOKENS_IN_ALL = 8_000_000;

function readParameters(name: Token, list: Tokens): Pick<Macro, 'parameters' | 'variadic'> {
  const parameters = new Map<string, number>();
  let variadic = false;
  for (let index = 0; index < list.length; index++) {
    const token = list[index] as Token;
    const named = token.kind === 'name';
    if (variadic || parameters.has(token.text) || (!named && token.text !== '...')) {
      fail(token, `unexpected '${token.text}' among the parameters of macro ${name.text}`);
    }
    parameters.set(named ? token.text : '__VA_ARGS__', parameters.size);
    variadic = !named || list[index + 1]?.text === '...';
    index += named && variadic ? 2 : 1;
    if (index < list.length && (list[index]?.text !== ',' || index === list.length - 1)) {
      fail(list[index] as Token, `the parameter list of macro ${name.text} is malformed`);
    }
  }
  return { parameters, variadic };
}

/** The macro that a `#define` describes, from the tokens after its name. */
export function readMacro(name: Token, tokens: Tokens): Macro {
  let head: Pick<Macro, 'parameters' | 'variadic'> = { parameters: undefined, variadic: false };
  let body = tokens;
  if (tokens[0]?.text === '(' && !tokens[0].spaced) {
    const close = tokens.findIndex(({ text }) => text === ')');
    if (close < 0) fail(name, `the parameter list of macro ${name.text} is never closed`);
    head = readParameters(name, tokens.slice(1, close));
    body = tokens.slice(close + 1);
  }
  for (const edge of [body[0], body.at(-1)]) {
    if (edge?.text === '##') fail(edge, "'##' cannot stand at either end of a macro");
  }
  body.forEach((token, index) => {
    if (token.text === '#' && head.parameters?.has(body[index + 1]?.text ?? '') === false) {
      fail(token, "'#' must be followed by a parameter of the macro");
    }
  });
  return { ...head, body, busy: false };
}

function stringify(tokens: Tokens, at: Token): Token {
  const pieces = tokens.map(({ kind, text, spaced }, index) => {
    const escaped =
      kind === 'string' || kind === 'character' ? text.replace(/["\\]/g, '\\$&') : text;
    return spaced && index > 0 ? ` ${escaped}` : escaped;
  });
  return new Token('string', `"${pieces.join('')}"`, at);
}

function paste(left: Token, right: Token, at: Token): Token[] {
  const text = left.text + right.text;
  const pasted = /^\/[/*]/.test(text) ? [] : tokenize(text);
  if (pasted.length !== 1 && left.text !== '@') {
    fail(at, `pasting '${left.text}' and '${right.text}' does not give a token`);
  }
  return pasted.map((token) => token.movedTo(at, left.spaced));
}

/** The macros of one translation, and what is left of its budget for expanding them. */
export class MacroTable extends Map<string, Macro> {
  #spent = 0;
  #spentBeforeUse = 0;

  beginUse(): void {
    this.#spentBeforeUse = this.#spent;
  }

  spend(tokens: Tokens, at: Token): void {
    this.#spent++;
    for (const { text } of tokens) this.#spent += 1 + (text.length >> 3);
    this.#check(at);
  }

  spendOne({ text }: Token, at: Token): void {
    this.#spent += 2 + (text.length >> 3);
    this.#check(at);
  }

  #check(at: Token): void {
    const runaway = this.#spent - this.#spentBeforeUse > MOST_TOKENS_PER_USE;
    if (runaway || this.#spent > MOST_TOKENS_IN_ALL) {
      fail(at, `macro expansion runs away at ${at.text}: it makes millions of tokens`);
    }
  }
}

/** Expands the macros in a stream of tokens, by the rules of standard C. */
export class Expander {
  readonly #macros: MacroTable;
  readonly #pull: () => Token | undefined;
  readonly #depth: number;
  /** Tokens to rescan, last first. A macro marks the end of its own expansion. */
  readonly #pending: (Token | Macro)[] = [];

  constructor(macros: MacroTable, pull: () => Token | undefined, depth = 0) {
    this.#macros = macros;
    this.#pull = pull;
    this.#depth = depth;
  }

  /** Expands a list by itself, apart from the stream. */
  expandAll(tokens: Tokens): Token[] {
    if (!tokens.some(({ text }) => this.#macros.has(text))) return [...tokens];
    if (this.#depth > MOST_NESTING) fail(tokens[0] as Token, 'macro arguments nest too deeply');
    let index = 0;
    const inner = new Expander(this.#macros, () => tokens[index++], this.#depth + 1);
    const expanded: Token[] = [];
    for (let token = inner.next(); token; token = inner.next()) expanded.push(token);
    return expanded;
  }

  /** Puts tokens in front of the stream. */
  pushBack(tokens: Tokens): void {
    for (let index = tokens.length - 1; index >= 0; index--) {
      this.#pending.push(tokens[index] as Token);
    }
  }

  next(): Token | undefined {
    for (;;) {
      const token = this.#nextUnexpanded();
      if (token?.kind !== 'name' || token.meaning === null) return token;
      const macro = this.#macros.get(token.text);
      if (!macro) return token;
      let values: Token[][] = [];
      if (macro.parameters) {
        const following = this.#nextUnexpanded();
        if (following?.text !== '(') {
          if (following) this.#pending.push(following);
          return token;
        }
        values = this.#readArguments(token, macro);
      }
      const body = typeof macro.body === 'function' ? macro.body(token) : macro.body;
      const expansion = this.#substitute(token, macro, body, values, []);
      if (expansion[0]) expansion[0].spaced = token.spaced;
      macro.busy = true;
      this.#pending.push(macro);
      this.pushBack(expansion);
    }
  }

  #nextUnexpanded(): Token | undefined {
    for (let entry = this.#pending.pop(); entry; entry = this.#pending.pop()) {
      if (entry instanceof Token) return this.#frozenIfBusy(entry);
      entry.busy = false;
    }
    if (this.#depth === 0) this.#macros.beginUse();
    const token = this.#pull();
    return token && this.#depth > 0 ? this.#frozenIfBusy(token) : token;
  }

  /** A macro's name met inside its own expansion is never expanded, there or later. */
  #frozenIfBusy(token: Token): Token {
    if (token.kind === 'name' && this.#macros.get(token.text)?.busy) token.meaning = null;
    return token;
  }

  #readArguments(name: Token, { parameters, variadic }: Macro): Token[][] {
    const wanted = parameters?.size ?? 0;
    let value: Token[] = [];
    const values = [value];
    for (let depth = 0; ; ) {
      const token = this.#nextUnexpanded();
      if (!token) fail(name, `the arguments of macro ${name.text} are never closed`);
      if (token.text === '(') depth++;
      else if (token.text === ')' && depth-- === 0) break;
      if (depth > MOST_NESTING) fail(token, 'macro arguments nest too deeply');
      if (token.text === ',' && depth === 0 && !(variadic && values.length === wanted)) {
        value = [];
        values.push(value);
      } else value.push(token);
    }
    if (variadic && values.length === wanted - 1) values.push([]);
    if (wanted === 0 && values.length === 1 && value.length === 0) return [];
    if (values.length !== wanted) {
      fail(name, `macro ${name.text} takes ${wanted} arguments, but got ${values.length}`);
    }
    return values;
  }

  #substitute(at: Token, macro: Macro, body: Tokens, values: Tokens[], expanded: Tokens[]) {
    const result: Token[] = [];
    const last = values.length - 1;
    const expandedValue = (index: number): Tokens => {
      expanded[index] ??= this.expandAll(values[index] as Tokens);
      return expanded[index];
    };
    let leftIsEmpty = true;
    for (let index = 0; index < body.length; index++) {
      const pasting = body[index]?.text === '##' && index + 1 < body.length;
      if (pasting) index++;
      const token = body[index] as Token;
      const parameter = macro.parameters?.get(token.text);
      // Most tokens are only copied.
      if (
        !pasting &&
        parameter === undefined &&
        token.text !== '#' &&
        token.text !== '__VA_OPT__'
      ) {
        this.#macros.spendOne(token, at);
        result.push(token.movedTo(at));
        leftIsEmpty = false;
        continue;
      }
      let piece: Token[];
      if (token.text === '#' && macro.parameters) {
        const operand = macro.parameters.get(body[++index]?.text ?? '') ?? -1;
        piece = [stringify(values[operand] ?? [], at)];
      } else if (token.text === '__VA_OPT__' && macro.variadic && body[index + 1]?.text === '(') {
        const close = closingOf(body, index + 1);
        const optional = expandedValue(last).length > 0 ? body.slice(index + 2, close) : [];
        if (optional.some(({ text }) => text === token.text)) fail(at, '__VA_OPT__ cannot nest');
        piece = this.#substitute(at, macro, optional, values, expanded);
        index = close;
      } else if (parameter === undefined) piece = [token.movedTo(at)];
      else {
        const raw = pasting || body[index + 1]?.text === '##';
        const value = raw ? (values[parameter] as Tokens) : expandedValue(parameter);
        piece = value.map((each) => each.movedTo(each));
      }
      this.#macros.spend(piece, at);
      if (piece[0]) piece[0].spaced = token.spaced;
      const wasEmpty: boolean = piece.length === 0;
      if (pasting && macro.variadic && parameter === last && result.at(-1)?.text === ',') {
        // The widespread `, ## __VA_ARGS__` drops the comma when there are no arguments.
        if (wasEmpty) result.pop();
      } else if (pasting && !leftIsEmpty && piece[0]) {
        const pasted = paste(result.pop() as Token, piece.shift() as Token, at);
        this.#macros.spend(pasted, at);
        append(result, pasted);
      }
      append(result, piece);
      leftIsEmpty = wasEmpty && (leftIsEmpty || !pasting);
    }
    return result;
  }
}
