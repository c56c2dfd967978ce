// C expressions that change a value's type, and that take it from and to its form in memory.
import { bytesPerElement, type DType } from '@warpline/core';
import { cType, isMinifloat, kindOf, rangeOf, registerType } from './types.ts';

/** An element in memory as a value in a register. */
export function spellLoad(dtype: DType, element: string): string {
  if (isMinifloat(dtype)) return `${dtype}ToFloat(${element})`;
  return dtype === 'bool' ? `${element} != 0` : element;
}

/** The reverse. For a minifloat, any f32 will do: it is rounded. */
export function spellStore(dtype: DType, value: string): string {
  return isMinifloat(dtype) ? `${dtype}FromFloat(${value})` : value;
}

/** An f32 that rounds to any minifloat as the value itself would, with no error from rounding twice. */
export function spellForRounding(from: DType, value: string): string {
  if (registerType(from) === 'f32' || bytesPerElement(from) <= 2) return `(float)${value}`;
  if (from === 'u64') return `floatOrOdd(doubleOrOdd(${value}))`;
  if (from !== 'i64') return `floatOrOdd((double)${value})`;
  return `floatOrOdd(${value} < 0 ? -doubleOrOdd(0ull - ${value}) : doubleOrOdd(${value}))`;
}

/** C leaves a float outside an integer's range undefined, and processors differ on it. */
function spellSaturated(to: DType, value: string): string {
  const [least, greatest] = rangeOf(to).map(BigInt) as [bigint, bigint];
  const bits = (integer: bigint): string => `(${cType(to)})${BigInt.asUintN(64, integer)}ull`;
  return (
    `${value} >= ${greatest + 1n}.0f ? ${bits(greatest)} : ${value} <= ${least}.0f ? ${bits(least)}` +
    ` : ${value} == ${value} ? (${cType(to)})${value} : 0`
  );
}

/**
 * To a float it rounds to nearest, ties to even. From a float to an integer it truncates and
 * saturates, and NaN gives 0. Between integers it wraps. To `bool` it compares with zero.
 */
export function spellCast(from: DType, to: DType, value: string): string {
  if (to === 'bool') return `${value} != 0`;
  if (isMinifloat(to)) return spellLoad(to, spellStore(to, spellForRounding(from, value)));
  if (kindOf(from) === 'float' && kindOf(to) !== 'float') return spellSaturated(to, value);
  return `(${cType(to)})${value}`;
}
