import { fail, MOST_NESTING } from '../source.ts';
import { Token, type Tokens } from '../syntax.ts';
import { bracketStep, closingOf, splitAtCommas, words } from '../tokens.ts';

const WITH_ARGUMENTS = words('outer inner tile barrier dim dimOrder max_inner_dims simd_length');
const WITHOUT_ARGUMENTS = words(
  'kernel shared exclusive nobarrier atomic restrict globalPtr implicitArg',
);

const CLOSERS: Readonly<Record<string, string>> = { '(': ')', '[': ']', '{': '}' };

/** Checks that brackets pair up, so that no later stage has to. */
export function checkBrackets(tokens: Tokens): void {
  const open: Token[] = [];
  for (const token of tokens) {
    const step = bracketStep(token);
    if (step > 0 && open.push(token) > MOST_NESTING) fail(token, 'brackets nest too deeply');
    if (step >= 0) continue;
    const opener = open.pop() ?? fail(token, `this '${token.text}' closes nothing`);
    if (CLOSERS[opener.text] !== token.text) {
      fail(token, `expected '${CLOSERS[opener.text]}' before '${token.text}'`);
    }
  }
  const unclosed = open.pop();
  if (unclosed) fail(unclosed, `this '${unclosed.text}' is never closed`);
}

/** Turns each `@name(...)` into a single token. */
export function foldAttributes(tokens: Tokens): Token[] {
  const folded: Token[] = [];
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index] as Token;
    if (token.text === '#' || token.text === '##') fail(token, `unexpected '${token.text}'`);
    if (token.text !== '@') {
      folded.push(token);
      continue;
    }
    const name = tokens[++index]?.text ?? '';
    if (!WITH_ARGUMENTS.has(name) && !WITHOUT_ARGUMENTS.has(name)) {
      const old = /^(outer|inner)([012])$/.exec(name);
      fail(token, `unknown attribute @${name}${old ? `; write @${old[1]}(${old[2]})` : ''}`);
    }
    const attribute = new Token('attribute', `@${name}`, token);
    const opens = tokens[index + 1]?.text === '(';
    if (opens && (WITH_ARGUMENTS.has(name) || tokens[index + 2]?.text === ')')) {
      const close = closingOf(tokens, index + 1);
      attribute.parts = foldAttributes(tokens.slice(index + 2, close));
      index = close;
    }
    folded.push(attribute);
  }
  return folded;
}

export function argumentsOf(attribute: Token): Token[][] {
  return splitAtCommas(attribute.parts ?? []);
}

export function findAttribute(attributes: Tokens, name: string): Token | undefined {
  return attributes.find(({ text }) => text === name);
}

/** Refuses an attribute that is repeated, or that is not among those `allowed` on `what`. */
export function allowOnly(attributes: Tokens, allowed: readonly string[], what: string): void {
  attributes.forEach((attribute, index) => {
    if (!allowed.includes(attribute.text))
      fail(attribute, `${attribute.text} cannot go on ${what}`);
    if (findAttribute(attributes, attribute.text) !== attributes[index]) {
      fail(attribute, `${attribute.text} is given twice`);
    }
  });
}
