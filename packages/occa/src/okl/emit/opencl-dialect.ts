import { treeOf } from '../analyse/aliases.ts';
import { typeOfValue } from '../evaluate/constants.ts';
import { typeOf } from '../evaluate/typing.ts';
import { code } from '../lexer.ts';
import { realFunctionOf } from '../library.ts';
import { childrenOf, type Expression } from '../parse/expression-tree.ts';
import { CAST_WORDS } from '../parse/expressions.ts';
import { readTypeName, TYPE_WORDS } from '../parse/type-words.ts';
import type { Program, Token, Tokens } from '../syntax.ts';
import { append, bracketStep, closingAngleOf, closingOf, words } from '../tokens.ts';
import { INTEGER_NAMES, isFloating, VECTORS } from '../types.ts';
import { literalOf } from './library-calls.ts';

/** Words that are free in C and C++, but that OpenCL or our own code there needs. */
const RESERVED = words(`global local constant private generic kernel read_only write_only read_write
  uniform pipe half quad complex imaginary barrier image1d_t image2d_t image3d_t sampler_t event_t
  queue_t vec_step`);

const REPLACED: ReadonlyMap<string, string> = new Map([
  ['auto', '__auto_type'],
  ['constexpr', 'const'],
  ['nullptr', '0'],
  ['static_assert', '_Static_assert'],
  ['decltype', '__typeof__'],
]);

const DROPPED = words('inline register __inline __inline__ __forceinline__ __device__ __host__');

/** The user's names that must be spelled otherwise in OpenCL. */
export function clashingNames({ declared }: Program): ReadonlySet<string> {
  const builtInTypes = [...Object.keys(INTEGER_NAMES), ...VECTORS.map(({ name }) => name)];
  return new Set([...RESERVED, ...builtInTypes.filter((name) => declared.has(name))]);
}

/** Rewrites `static_cast<T>(x)` and `T(x)` as casts of C. */
export function withCCasts(tokens: Tokens): Tokens {
  const result: Token[] = [];
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index] as Token;
    const named = CAST_WORDS.has(token.text) && tokens[index + 1]?.text === '<';
    const isType = TYPE_WORDS.has(token.text) || token.meaning?.kind === 'type';
    const before = tokens[index - 1];
    const inExpression =
      before &&
      (before.kind === 'punctuator' ? !/^[{};]$/.test(before.text) : before.text === 'return');
    const functional =
      isType &&
      inExpression &&
      tokens[index + 1]?.text === '(' &&
      !/^[*)]$/.test(tokens[index + 2]?.text ?? '');
    const open = named ? (closingAngleOf(tokens, index + 1) ?? -2) + 1 : index + 1;
    if (
      !(named || functional) ||
      tokens[open]?.text !== '(' ||
      (functional && readTypeName([token], 0)?.type.kind !== 'scalar')
    ) {
      result.push(token);
      continue;
    }
    const close = closingOf(tokens, open);
    const type = named ? tokens.slice(index + 2, open - 1) : [token];
    append(result, code` ((${type})(${withCCasts(tokens.slice(open + 1, close))}))`);
    index = close;
  }
  return result;
}

const BEFORE_CONDITION = /^(?:[,;?:]|(?:[-+*/%&|^]|<<|>>)?=|return|case)$/;

/** OpenCL refuses a real before `?`, so one is compared with zero. */
export function withIntegerConditions(tokens: Tokens): Tokens {
  if (!tokens.some(({ text }) => text === '?')) return tokens;
  const result: Token[] = [];
  // Where the present operand starts, for each open bracket.
  const starts = [0];
  for (const token of tokens) {
    const start = starts.at(-1) ?? 0;
    if (token.text === '?') {
      const type = typeOfValue(result.slice(start));
      if (type.kind === 'unknown' || (type.kind === 'scalar' && isFloating(type.dtype)))
        append(result, code` (${result.splice(start)}) != 0`);
    }
    result.push(token);
    const step = bracketStep(token);
    if (step > 0) starts.push(result.length);
    else if (step < 0) starts.pop();
    else if (BEFORE_CONDITION.test(token.text)) starts.splice(-1, 1, result.length);
  }
  return result;
}

function withoutRawForm(literal: string): string {
  if (!literal.startsWith('R"')) return literal;
  const content = literal.slice(literal.indexOf('(') + 1, literal.lastIndexOf(')'));
  return `"${content.replace(/["\\?]/g, '\\$&').replaceAll('\n', '\\n')}"`;
}

/** Respells the words of C++ that OpenCL C has otherwise, or has no need of. */
export function withOpenClWords(tokens: Tokens, clashing: ReadonlySet<string>): Tokens {
  const result: Token[] = [];
  tokens.forEach((token, index) => {
    const { text, kind, meaning } = token;
    // `long long` would have 128 bits.
    if (DROPPED.has(text) || (text === 'long' && tokens[index - 1]?.text === 'long')) return;
    let spelling = text;
    if (kind === 'number') spelling = text.replace(/ll(u?)$/i, 'L$1').replaceAll("'", '');
    else if (kind === 'string') spelling = withoutRawForm(text);
    else if (kind === 'name' && token.source && clashing.has(text)) {
      const hasOwnName = meaning?.kind === 'variable' && meaning.spelling !== text;
      if (!hasOwnName) spelling = `_okl_${text}`;
    } else if (kind === 'name') {
      const isLibraryCall = !meaning && tokens[index + 1]?.text === '(';
      spelling = REPLACED.get(text) ?? (isLibraryCall ? realFunctionOf(text) : undefined) ?? text;
    }
    result.push(spelling === text ? token : token.respelled(spelling));
  });
  return result;
}

/** In C, a `const` variable is no constant expression: array sizes and cases need its value. */
export function withConstantValues(tokens: Tokens): Tokens {
  return tokens.flatMap((token) => {
    const variable = token.meaning?.kind === 'variable' ? token.meaning : undefined;
    if (variable?.constant === undefined || variable.type.kind !== 'scalar') return token;
    const isDeclaration = variable.declarator.length === 0 || tokens === variable.declarator;
    return isDeclaration ? token : code` ${literalOf(variable.constant, variable.type)}`;
  });
}

/** OpenCL refuses `2.0 * v` for a vector of floats, where C++ converts the number. */
export function withScalarsOfLaneType(tokens: Tokens): Tokens {
  const casts: [operand: Expression, lane: string][] = [];
  const visit = (expression: Expression): void => {
    const children = childrenOf(expression);
    if (
      (expression.kind === 'binary' || expression.kind === 'assignment') &&
      /^[-+*/]=?$/.test(expression.at.text)
    ) {
      const types = children.map(typeOf);
      const lane = types.find((type) => type.kind === 'record')?.lane;
      const scalar =
        children[types.findIndex((type) => type.kind === 'scalar' && type.dtype !== lane?.dtype)];
      if (lane && scalar) casts.push([scalar, lane.name]);
    }
    children.forEach(visit);
  };
  const tree = treeOf(tokens);
  if (tree) visit(tree);
  if (casts.length === 0) return tokens;
  const pieces: Tokens[] = tokens.map((token) => [token]);
  for (const [{ from, to }, lane] of casts.reverse()) {
    pieces[from] = code` ((${lane})(${pieces[from] as Tokens}`;
    pieces[to - 1] = code`${pieces[to - 1] as Tokens}))`;
  }
  return pieces.flat();
}
