import { MOST_NESTING } from '../source.ts';
import type { Token, Tokens } from '../syntax.ts';
import { closingAngleOf, closingOf, words } from '../tokens.ts';
import { CHAR, SCALARS, type Type, UNKNOWN, VOID } from '../types.ts';

/** The keywords that together name a fundamental type. */
export const TYPE_WORDS = words('void bool char short int long float double signed unsigned auto');

export const RESTRICT_WORDS = words('restrict __restrict __restrict__');

/** The keywords that may stand beside a type without changing its layout. */
export const QUALIFIERS = words(`const constexpr volatile static extern inline register typedef
  mutable thread_local typename __inline __inline__ __forceinline__ __device__ __host__ __constant__
  __restrict __restrict__`);

export const TAG_WORDS = words('struct class union enum');

/** What keywords can name a type together, once sorted and without `signed` or `unsigned`. */
const INTEGER_SPELLING = /^(?:char|(?:int ?)?(?:short|long|long long)?)$/;
const OTHER_SPELLING = /^(?:void|bool|float|double|double long|auto)$/;

/** Whether the keywords name a type together, or still can with more of them. */
export function isTypeSpelling(spelled: readonly string[]): boolean {
  const rest = spelled.filter((word) => !word.endsWith('signed')).sort();
  const signs = spelled.length - rest.length;
  return (
    (signs <= 1 && INTEGER_SPELLING.test(rest.join(' '))) ||
    (signs === 0 && OTHER_SPELLING.test(rest.join(' ')))
  );
}

export function fundamentalType(spelled: readonly string[]): Type {
  const has = (word: string): boolean => spelled.includes(word);
  if (has('auto') || (has('long') && has('double'))) return UNKNOWN;
  if (has('void')) return VOID;
  if (has('bool')) return SCALARS.bool;
  if (has('float')) return SCALARS.f32;
  if (has('double')) return SCALARS.f64;
  if (has('char') && spelled.length === 1) return CHAR;
  const bits = has('char') ? 8 : has('short') ? 16 : has('long') ? 64 : 32;
  return SCALARS[`${has('unsigned') ? 'u' : 'i'}${bits}`];
}

export interface TypeReading {
  readonly type: Type;
  /** The index after its last token. */
  readonly end: number;
}

/** Reads a type with no name, as in a cast, from resolved tokens. Undefined if none starts here. */
export function readTypeName(tokens: Tokens, start: number): TypeReading | undefined {
  const spelled: string[] = [];
  let type: Type | undefined;
  let toConst = false;
  let end = start;
  for (; end < tokens.length; end++) {
    const { text, meaning, kind } = tokens[end] as Token;
    const unnamed = !type && spelled.length === 0;
    const next = tokens[end + 1]?.text;
    if (text === 'const') toConst = true;
    else if (TYPE_WORDS.has(text)) spelled.push(text);
    else if (unnamed && kind === 'name' && next === '::') end++;
    else if (unnamed && meaning?.kind === 'type') {
      type = meaning.type;
      toConst ||= meaning.isConst === true;
      if (next === '<') end = closingAngleOf(tokens, end + 1) ?? end;
    } else if (text !== 'volatile' && !TAG_WORDS.has(text)) break;
  }
  if (spelled.length > 0) type = fundamentalType(spelled);
  if (!type) return undefined;
  for (; end < tokens.length; end++) {
    const { text } = tokens[end] as Token;
    if (text === '*') type = { kind: 'pointer', target: type, toConst };
    else if (text !== 'const' && !RESTRICT_WORDS.has(text)) break;
    toConst = text === 'const';
  }
  return readPointerToArray(tokens, end, type, toConst) ?? { type, end };
}

/** The `(*)[4]` of `float (*)[4]`. The lengths are left unknown. */
function readPointerToArray(
  tokens: Tokens,
  start: number,
  element: Type,
  toConst: boolean,
): TypeReading | undefined {
  if (!['(', '*', ')', '['].every((text, index) => tokens[start + index]?.text === text))
    return undefined;
  let target = element;
  let end = start + 3;
  for (let depth = 0; depth < MOST_NESTING && tokens[end]?.text === '['; depth++) {
    target = { kind: 'array', element: target, length: undefined };
    end = closingOf(tokens, end) + 1;
  }
  return { type: { kind: 'pointer', target, toConst }, end };
}
