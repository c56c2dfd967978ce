import { commonType } from '../evaluate/arithmetic.ts';
import { typeOfValue } from '../evaluate/constants.ts';
import { code, joined } from '../lexer.ts';
import { isPureFunction, realFunctionOf } from '../library.ts';
import type { Token, Tokens } from '../syntax.ts';
import { append, closingOf, splitAtCommas } from '../tokens.ts';
import { INTEGER_NAMES, isFloating, SCALARS, type ScalarType } from '../types.ts';

/** Drops the `std::` from the library names that every mode has, since only the CPU has `std`. */
export function withoutStd(tokens: Tokens, qualifier: (name: string) => string): Tokens {
  if (!tokens.some(({ text }) => text === 'std')) return tokens;
  const result: Token[] = [];
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index] as Token;
    const name =
      token.text === 'std' && tokens[index + 1]?.text === '::' ? tokens[index + 2] : undefined;
    if (!name || !(isPureFunction(name.text) || Object.hasOwn(INTEGER_NAMES, name.text))) {
      result.push(token);
      continue;
    }
    if (result.at(-1)?.text === '::') result.pop();
    append(result, code` ${qualifier(name.text)}${name}`);
    index += 2;
  }
  return result;
}

/** The type that C++ would convert all the arguments of a library function to. */
function parameterType(name: string, types: readonly ScalarType[]): ScalarType | undefined {
  if (/^(?:min|max|clamp|abs)$/.test(name)) return commonType(...types);
  const real = realFunctionOf(name);
  if (!real) return undefined;
  return real !== name || types.every(({ dtype }) => dtype === 'f32') ? SCALARS.f32 : SCALARS.f64;
}

/** Spells a call, given arguments that all have `type`. */
export type CallSpeller = (name: Token, values: Tokens, type: ScalarType) => Tokens;

export const spellCall: CallSpeller = (name, values) => code` ${name}(${values})`;

/** OpenCL has no `sqrtf`, its `abs` is for integers and is unsigned, and its `min` fails on infinity. */
export const spellOpenClCall: CallSpeller = (name, values, type) => {
  const real = isFloating(type.dtype);
  if (name.text === 'abs' && !real) return code` ((${type.name})${name}(${values}))`;
  const prefixed = real && /^(?:abs|min|max)$/.test(name.text);
  return code` ${name.respelled(prefixed ? `f${name.text}` : (realFunctionOf(name.text) ?? name.text))}(${values})`;
};

const mayBeLibraryFunction = ({ kind, meaning, text }: Token): boolean =>
  kind === 'name' && !meaning && isPureFunction(text);

/**
 * Converts the arguments of math functions as C++ on the CPU does. GPU compilers would find
 * `pow(x, 2)` or `sqrt(n)` ambiguous, or pick another precision.
 */
export function withUniformMath(tokens: Tokens, spell: CallSpeller): Tokens {
  if (!tokens.some(mayBeLibraryFunction)) return tokens;
  const result: Token[] = [];
  for (let index = 0; index < tokens.length; index++) {
    const name = tokens[index] as Token;
    const before = tokens[index - 1];
    const isCall = tokens[index + 1]?.text === '(' && mayBeLibraryFunction(name);
    const isDeclared = before?.kind === 'name' && before.text !== 'return';
    if (!isCall || isDeclared || /^(?:\.|->|::)$/.test(before?.text ?? '')) {
      result.push(name);
      continue;
    }
    const close = closingOf(tokens, index + 1);
    const values = splitAtCommas(tokens.slice(index + 2, close));
    const types = values.map(typeOfValue);
    const type = types.every((each) => each.kind === 'scalar')
      ? parameterType(name.text, types)
      : undefined;
    if (!type) {
      result.push(name);
      continue;
    }
    const converted = values.map((value, position) => {
      const inner = withUniformMath(value, spell);
      return (types[position] as ScalarType).dtype === type.dtype
        ? inner
        : code`(${type.name})(${inner})`;
    });
    append(result, spell(name, joined(converted, ','), type));
    index = close;
  }
  return result;
}

/** A constant as a C literal of its type. */
export function literalOf(value: number | bigint, type: ScalarType): Tokens {
  const { dtype, name } = type;
  if (typeof value === 'bigint') return code`((${name})${BigInt.asUintN(64, value)}UL)`;
  if (!isFloating(dtype)) return code`((${name})${value})`;
  const suffix = dtype === 'f32' ? 'f' : '';
  if (!Number.isFinite(value))
    return code`(${`${Math.sign(value) || 0}.0${suffix} / 0.0${suffix}`})`;
  return code`(${`${Object.is(value, -0) ? '-' : ''}${value.toExponential()}${suffix}`})`;
}
