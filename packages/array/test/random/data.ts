// Seeded elements for the inputs of random programs.
import type { ArrayDType } from '@warpline/array';
import { convert } from '@warpline/core';
import { hostArrayTypes } from '@warpline/core/library';
import { Dice } from '@warpline/testkit';
import { type Flat, INEXACT } from './program.ts';

/**
 * - `whole`: small integers, with many ties. Float sums of them are exact.
 * - `units`: 1 and -1 but for a few, so that long products stay in range.
 * - `plain`: within a few units of 0.
 * - `wide`: of any size that the type has.
 * - `rare`: plain, but for a few special values in the whole array.
 * - `special`: half are NaN, infinities, signed zeros, ties of rounding, or the type's extremes.
 * - A pair: integers from the first up to, but without, the second.
 */
export type Flavor =
  'whole' | 'units' | 'plain' | 'wide' | 'rare' | 'special' | readonly [number, number];

/** The bits of the significand and the greatest exponent. */
const FORMATS = { f16: [11, 15], bf16: [8, 127], f32: [24, 127], f64: [53, 1023] } as const;
type Float = keyof typeof FORMATS;

const fraction = (dice: Dice): number =>
  (dice.below(2 ** 26) + dice.below(2 ** 27) / 2 ** 27) / 2 ** 26;
const signed = (dice: Dice, value: number): number => (dice.oneIn(2) ? value : -value);

export function randomFloat(
  dice: Dice,
  dtype: Float,
  flavor: 'plain' | 'wide' | 'special',
): number {
  const [bits, top] = FORMATS[dtype];
  if (flavor === 'plain') return signed(dice, fraction(dice) * dice.pick([1, 1, 4, 12]));
  if (flavor === 'wide') {
    const reach = dice.pick([10, Math.min(top, 40), top]);
    return signed(dice, (1 + fraction(dice)) * 2 ** (dice.below(2 * reach) - reach));
  }
  const eps = 2 ** (1 - bits);
  const edges = [(2 - eps) * 2 ** top, 2 ** (1 - top), eps * 2 ** (1 - top), 1 + eps, 1 - eps / 2];
  const usual = [0, 0, 1, Infinity, Infinity, Number.NaN, 0.5, 1.5, 2, 2.5, 3];
  const value = dice.pick(dice.oneIn(4) ? [...edges, 2 ** 31, 2 ** 63, 255.5] : usual);
  return Number.isNaN(value) ? value : signed(dice, value);
}

/** It is wrapped to the type when it is stored. */
function randomInteger(dice: Dice, bits: number, flavor: 'plain' | 'wide' | 'special'): bigint {
  if (flavor === 'plain') return BigInt(dice.below(140) - 40);
  if (flavor === 'special')
    return dice.pick([0n, 1n << BigInt(bits - 1)]) + BigInt(dice.below(3) - 1);
  const all = (BigInt(dice.below(2 ** 32)) << 32n) | BigInt(dice.below(2 ** 32));
  return BigInt.asIntN(dice.oneIn(2) ? bits : 1 + dice.below(bits), all);
}

export function randomValues(dtype: ArrayDType, size: number, flavor: Flavor, seed: number): Flat {
  const dice = new Dice(seed);
  const part = dtype === 'c64' ? 'f32' : dtype === 'c128' ? 'f64' : dtype;
  const length = part === dtype ? size : 2 * size;
  if (part === 'bool') {
    const [odds, usual] = [dice.pick([2, 2, 8, length + 1]), dice.below(2)];
    return new Uint8Array(length).map(() => usual ^ Number(dice.oneIn(odds)));
  }
  const isFloat = INEXACT.includes(dtype);
  const bits = Number(part.replace(/\D/g, ''));
  const draw = (kind: 'plain' | 'wide' | 'special'): number | bigint =>
    isFloat ? randomFloat(dice, part as Float, kind) : randomInteger(dice, bits, kind);
  const next = (at: number): number | bigint => {
    if (typeof flavor !== 'string') return flavor[0] + dice.below(flavor[1] - flavor[0]);
    if (flavor === 'whole') return dice.below(8) - (part[0] === 'u' ? 0 : 3);
    if (flavor === 'special') return draw(dice.oneIn(2) ? 'special' : 'plain');
    if (flavor === 'rare') return draw(dice.below(length) < 2 ? 'special' : 'plain');
    if (flavor !== 'units') return draw(flavor);
    if (dice.below(length) < 6) return draw('plain');
    return part !== dtype && at % 2 === 1 ? 0 : signed(dice, 1);
  };
  const isHalf = part === 'f16' || part === 'bf16';
  const values = new hostArrayTypes[isHalf ? 'f32' : part](length);
  const store = part === 'i64' || part === 'u64' ? BigInt : Number;
  for (let at = 0; at < length; at++) values[at] = store(next(at));
  return (isHalf ? convert(convert(values, part), 'f32', { from: part }) : values) as Flat;
}
