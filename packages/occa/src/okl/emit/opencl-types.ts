// OpenCL is C, in which a comparison and a character are `int`s, and it aligns vectors its own way.
// These give `sizeof`, `auto` and overloads what they see in the other modes.
import { treeOf } from '../analyse/aliases.ts';
import { typeOf } from '../evaluate/typing.ts';
import { code, joined } from '../lexer.ts';
import type { Expression } from '../parse/expression-tree.ts';
import { parseOperand } from '../parse/expressions.ts';
import { ifUnderstood } from '../parse/not-understood.ts';
import type { Token, Tokens } from '../syntax.ts';
import { append, closingOf, splitAtCommas } from '../tokens.ts';
import { sizeOf, type Type } from '../types.ts';
import { hasOtherLayout } from './opencl-layouts.ts';

const mayDifferInSize = (type: Type): boolean => sizeOf(type) === 1 || hasOtherLayout(type);

/** Gives the user's `sizeof` the value that it has in the other modes. */
export function withCppSizes(tokens: Tokens): Tokens {
  if (!tokens.some(({ text }) => text === 'sizeof')) return tokens;
  const result: Token[] = [];
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index] as Token;
    const asked =
      token.text === 'sizeof' && token.source && ifUnderstood(() => parseOperand(tokens, index));
    const type =
      asked && asked.kind === 'sizeof' && (asked.type ?? typeOf(asked.operand as Expression));
    if (type && mayDifferInSize(type) && sizeOf(type) !== undefined) {
      append(result, code` ((size_t)${sizeOf(type) as number})`);
      index = asked.to - 1;
    } else result.push(token);
  }
  return result;
}

/** The value, with a cast if C would widen it to `int`. A variable stays as it is, for a reference. */
export function keepingNarrowType(value: Tokens): Tokens {
  const tree = treeOf(value);
  if (!tree || !(/^(?:literal|binary|choice)$/.test(tree.kind) || tree.at.text === '!'))
    return value;
  const type = typeOf(tree);
  return type.kind === 'scalar' && sizeOf(type) === 1 ? code` (${type.name})(${value})` : value;
}

const isOverloaded = ({ meaning }: Token): boolean =>
  meaning?.kind === 'function' && meaning.declarations.filter(({ body }) => body).length > 1;

/** Has the arguments of overloaded functions keep their types. */
export function withNarrowArguments(tokens: Tokens): Tokens {
  if (!tokens.some(isOverloaded)) return tokens;
  const result: Token[] = [];
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index] as Token;
    result.push(token);
    if (!isOverloaded(token) || tokens[index + 1]?.text !== '(') continue;
    const close = closingOf(tokens, index + 1);
    const values = splitAtCommas(tokens.slice(index + 2, close));
    const kept = values.map((value) => keepingNarrowType(withNarrowArguments(value)));
    append(result, code`(${joined(kept, ',')})`);
    index = close;
  }
  return result;
}
