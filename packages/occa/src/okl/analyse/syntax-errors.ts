import { isPureFunction, LIBRARY_CONSTANTS } from '../library.ts';
import { parseExpression } from '../parse/expressions.ts';
import { NotUnderstood } from '../parse/not-understood.ts';
import { readTypeName } from '../parse/type-words.ts';
import { fail } from '../source.ts';
import type { Block, Token, Tokens } from '../syntax.ts';
import { closingOf } from '../tokens.ts';
import { blocksOf, expressionsOf, keywordOf } from '../tree.ts';
import { treeOf } from './aliases.ts';

/** Whether the tokens use nothing of C++, of an extension or of a header that our parser lacks. */
function isPlainC(tokens: Tokens): boolean {
  for (let index = 0; index < tokens.length; index++) {
    const { kind, text, meaning } = tokens[index] as Token;
    const next = tokens[index + 1]?.text;
    const cast = text === '(' ? readTypeName(tokens, index + 1) : undefined;
    if (cast && tokens[cast.end]?.text === ')') index = cast.end;
    else if (kind === 'name' && meaning?.kind !== 'variable') {
      const isField = /^(?:\.|->)$/.test(tokens[index - 1]?.text ?? '');
      const isKnown = isField
        ? text !== 'template' && text !== 'operator'
        : meaning?.kind === 'function' ||
          isPureFunction(text) ||
          LIBRARY_CONSTANTS.has(text) ||
          /^(?:sizeof|true|false|printf)$/.test(text);
      if (!isKnown || next === '<') return false;
    } else if (kind === 'pragma' || /^(?:\{|::|\.\.\.|\.\*|->\*|<=>)$/.test(text)) return false;
    else if (/^(?:\?:|\[\[|\.\*|->\*|\.~|->~)$/.test(text + next)) return false;
  }
  return true;
}

function checkTokens(tokens: Tokens, isHostCode: boolean): void {
  if (tokens.length === 0 || treeOf(tokens)) return;
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index] as Token;
    if (token.text === '{') index = closingOf(tokens, index);
    else if (token.text === ';') fail(token, "unexpected ';'");
  }
  if (isHostCode || !isPlainC(tokens)) return;
  try {
    parseExpression(tokens);
  } catch (thrown) {
    if (!(thrown instanceof NotUnderstood)) throw thrown;
    if (/^unexpected|too early$/.test(thrown.reason)) fail(thrown.at, thrown.reason);
  }
}

/** The statements of a condition such as `int a = f(); a > 0`. */
function partsOfHead(head: Tokens): Tokens[] {
  for (let index = 0; index < head.length; index = closingOf(head, index) + 1) {
    if (head[index]?.text === ';') return [head.slice(0, index), head.slice(index + 1)];
  }
  return [head];
}

/**
 * Refuses the expressions that cannot be right. Those beyond our parser are left to the target's, and
 * so is a kernel's host code, which the C++ compiler or the host evaluator reads.
 */
export function checkExpressions(block: Block, isHostCode = false): void {
  for (const statement of block) {
    const keyword = statement.kind === 'compound' ? keywordOf(statement) : undefined;
    const onHost = isHostCode && !(statement.kind === 'for' && statement.attributes.length > 0);
    const isExpression = keyword !== 'for' && keyword !== 'try' && statement.at.text !== 'goto';
    for (const tokens of isExpression ? expressionsOf(statement) : []) {
      const parts = keyword && !treeOf(tokens) ? partsOfHead(tokens) : [tokens];
      for (const part of parts) checkTokens(part, onHost);
    }
    for (const inner of blocksOf(statement)) checkExpressions(inner, onHost);
  }
}
