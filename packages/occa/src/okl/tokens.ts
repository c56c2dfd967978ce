// Helpers for runs of tokens.
import type { Token, Tokens } from './syntax.ts';

/** +1 for an opening bracket, -1 for a closing one, 0 for anything else. */
export function bracketStep({ text }: Token): number {
  if (text.length !== 1) return 0;
  const code = text.charCodeAt(0);
  if (code === 0x28 || code === 0x5b || code === 0x7b) return 1;
  return code === 0x29 || code === 0x5d || code === 0x7d ? -1 : 0;
}

/** The index of the bracket that closes the one at `open`. */
export function closingOf(tokens: Tokens, open: number): number {
  let depth = 0;
  for (let index = open; index < tokens.length; index++) {
    depth += bracketStep(tokens[index] as Token);
    if (depth === 0) return index;
  }
  return tokens.length;
}

const LONGEST_TEMPLATE_ARGUMENTS = 128;

/** The index of the `>` that closes template arguments opened at `open`, if they look like some. */
export function closingAngleOf(tokens: Tokens, open: number): number | undefined {
  let angles = 0;
  let brackets = 0;
  const end = Math.min(tokens.length, open + LONGEST_TEMPLATE_ARGUMENTS);
  for (let index = open; index < end; index++) {
    const token = tokens[index] as Token;
    brackets += bracketStep(token);
    if (brackets < 0 || token.text === ';') return undefined;
    if (brackets > 0) continue;
    if (token.text === '<') angles++;
    else if (token.text === '>' || token.text === '>>') angles -= token.text.length;
    if (angles <= 0) return index;
  }
  return undefined;
}

/** Splits at the commas outside brackets. No tokens give no pieces. */
export function splitAtCommas(tokens: Tokens): Token[][] {
  if (tokens.length === 0) return [];
  let piece: Token[] = [];
  const pieces = [piece];
  let depth = 0;
  for (const token of tokens) {
    depth += bracketStep(token);
    if (depth === 0 && token.text === ',') {
      piece = [];
      pieces.push(piece);
    } else piece.push(token);
  }
  return pieces;
}

/** `push(...items)` without its limit on length. */
export function append<T>(list: T[], items: readonly T[]): void {
  for (let index = 0; index < items.length; index++) list.push(items[index] as T);
}

/** The tokens as text, with a space wherever the source had any. */
export function textOf(tokens: Tokens): string {
  return tokens.map(({ text, spaced }, index) => (spaced && index ? ` ${text}` : text)).join('');
}

/** Whether two runs of tokens are the same words with the same meanings. */
export function sameTokens(left: Tokens, right: Tokens): boolean {
  return (
    left.length === right.length &&
    left.every(({ text, meaning }, index) => {
      return text === right[index]?.text && meaning === right[index].meaning;
    })
  );
}

/** A set from a list of words with white space between them. */
export function words(list: string): ReadonlySet<string> {
  return new Set(list.trim().split(/\s+/));
}
