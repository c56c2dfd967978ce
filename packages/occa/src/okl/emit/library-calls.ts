import { commonType } from '../evaluate/arithmetic.ts';
import { typeOfValue } from '../evaluate/constants.ts';
import { code, joined } from '../lexer.ts';
import { isPureFunction, realFunctionOf } from '../library.ts';
import type { Token, Tokens } from '../syntax.ts';
import { append, closingOf, splitAtCommas } from '../tokens.ts';
import { INTEGER_NAMES, isFloating, SCALARS, type ScalarType, type Type } from '../types.ts';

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

const COMPARISON = /^(?:min|max|clamp)$/;
/** OpenCL's differ on NaN, on a zero vector and on crossed bounds, so its prelude defines them. */
export const OWN_IN_OPENCL = /^(?:min|max|clamp|length|normalize)$/;

/** The types that C++ would convert the scalar arguments of a library function to. */
function parameterTypes(name: string, types: readonly Type[]): ScalarType[] {
  const [first] = types;
  const all = (type: ScalarType): ScalarType[] => types.map(() => type);
  if (first?.kind === 'record' && first.lane && OWN_IN_OPENCL.test(name)) return all(first.lane);
  if (!first || !types.every((each) => each.kind === 'scalar')) return [];
  if (name === 'abs' || COMPARISON.test(name)) return all(commonType(...types));
  if (name === 'ldexp') return [types[0]?.dtype === 'f32' ? SCALARS.f32 : SCALARS.f64, SCALARS.i32];
  const real = realFunctionOf(name);
  if (!real) return [];
  const isSingle = real !== name || types.every(({ dtype }) => dtype === 'f32');
  return all(isSingle ? SCALARS.f32 : SCALARS.f64);
}

/** Spells a call, given arguments that all have `type`. */
export type CallSpeller = (name: Token, values: Tokens, type: ScalarType) => Tokens;

export const spellCall: CallSpeller = (name, values) => code` ${name}(${values})`;

/** OpenCL has no `sqrtf`, and its `abs` is for integers and is unsigned. */
export const spellOpenClCall: CallSpeller = (name, values, type) => {
  const real = isFloating(type.dtype);
  if (name.text === 'abs' && !real) return code` ((${type.name})${name}(${values}))`;
  if (real ? OWN_IN_OPENCL.test(name.text) : name.text === 'clamp')
    return code` ${name.respelled(`_okl_${name.text}`)}(${values})`;
  const prefixed = real && name.text === 'abs';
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
    const targets = parameterTypes(name.text, types);
    const [type] = targets;
    if (!type) {
      result.push(name);
      continue;
    }
    const converted = values.map((value, position) => {
      const [inner, given] = [withUniformMath(value, spell), types[position] as Type];
      const target = targets[position] ?? type;
      return given.kind !== 'scalar' || given.dtype === target.dtype
        ? inner
        : code`(${target.name})(${inner})`;
    });
    append(result, spell(name, joined(converted, ','), type));
    index = close;
  }
  return result;
}

/** A constant as a C literal of its type. */
export function literalOf(value: number | bigint, type: ScalarType): Tokens {
  const { dtype, name } = type;
  if (typeof value === 'bigint') return code`((${name})${`${BigInt.asUintN(64, value)}UL`})`;
  if (!isFloating(dtype)) return code`((${name})${value})`;
  const suffix = dtype === 'f32' ? 'f' : '';
  if (!Number.isFinite(value))
    return code`(${`${Math.sign(value) || 0}.0${suffix} / 0.0${suffix}`})`;
  return code`(${`${Object.is(value, -0) ? '-' : ''}${value.toExponential()}${suffix}`})`;
}
