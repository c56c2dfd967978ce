// Numbers at which a choice of 32-bit, 64-bit or float arithmetic would show.
import { convert, type DType, type HostArray } from '@warpline/core';
import { hostArrayTypes } from '@warpline/core/internal';
import type { Dice } from '@warpline/testkit';

const EDGES = [
  ...[7, 8, 15, 16, 24, 31, 31, 31, 32, 32, 32, 53, 53, 63, 64].map((power) => 2 ** power),
  // Their squares lie at 2 ** 31 and 2 ** 53.
  46341,
  94906266,
  32,
];
const SPECIALS = [Number.NaN, Infinity, -Infinity, -0, -0, 0];
const FRACTIONS = [0.5, 1.5, 2.5, 0.1, 0.25, 1 / 3, 0.49999999999999994, 2 ** 52 - 0.5];
const EXTREMES = [Number.MAX_VALUE, Number.MIN_VALUE, 1e-40, 3.5e38, 1e21, 65520, 1e-7];

export const isBigint = (dtype: DType): boolean => dtype === 'i64' || dtype === 'u64';
export const isMinifloat = (dtype: DType): boolean => /^b?f(16|8)/.test(dtype);
export const isFloat = (dtype: DType): boolean => /^b?f/.test(dtype);

export function literal(value: number | bigint | boolean): string {
  const text = Object.is(value, -0) ? '-0' : `${value}${typeof value === 'bigint' ? 'n' : ''}`;
  return text.startsWith('-') ? `(${text})` : text;
}

/** The value of each element. */
export function decode(dtype: DType, data: HostArray): ArrayLike<number | bigint> {
  return isMinifloat(dtype) ? convert(data, 'f64', { from: dtype }) : data;
}

/** One kernel's literals and data. They lie round the same few edges, so its comparisons go both ways. */
export class Values {
  readonly #dice: Dice;
  readonly #edges: number[];

  constructor(dice: Dice) {
    this.#dice = dice;
    this.#edges = dice.some(2, 4, () => dice.pick(EDGES));
  }

  small(): number {
    return this.#dice.pick([0, 0, 1, 1, -1, -1, 2, -2, 3, -3, 4, 5, 7, 10]);
  }

  edge(): number {
    const dice = this.#dice;
    return dice.pick([1, 1, -1]) * dice.pick(this.#edges) + dice.pick([-2, -1, -1, 0, 0, 0, 1, 2]);
  }

  integer(): number {
    return this.#dice.oneIn(2) ? this.small() : this.edge();
  }

  number(): number {
    const dice = this.#dice;
    const sign = dice.pick([1, -1]);
    return dice.pick([
      () => this.integer(),
      () => this.integer(),
      () => this.integer() + sign * dice.pick(FRACTIONS),
      () => sign * dice.pick(FRACTIONS),
      () => dice.pick(SPECIALS),
      () => (dice.oneIn(2) ? sign * dice.pick(EXTREMES) : dice.below(2 ** 30) / 1e7),
    ])();
  }

  bigint(): bigint {
    const dice = this.#dice;
    if (dice.oneIn(5)) return (BigInt(dice.below(2 ** 32)) << 32n) + BigInt(dice.below(2 ** 32));
    return BigInt(dice.oneIn(4) ? 2 ** 63 : this.integer()) + BigInt(dice.below(3) - 1);
  }

  array(dtype: DType, length: number): HostArray {
    const dice = this.#dice;
    if (isFloat(dtype)) {
      return convert(
        Array.from({ length }, () => this.number()),
        dtype,
      );
    }
    const data = new hostArrayTypes[dtype](length);
    const top = 2 ** (8 * data.BYTES_PER_ELEMENT - 1);
    for (let at = 0; at < length; at++) {
      if (dtype === 'bool') data[at] = dice.below(2);
      else if (isBigint(dtype)) data[at] = this.bigint();
      else if (dice.oneIn(4)) data[at] = dice.pick([top, top - 1, dice.below(2 * top)]);
      else data[at] = this.integer();
    }
    return data;
  }

  scalar(dtype: DType): number | bigint | boolean {
    const value = decode(dtype, this.array(dtype, 1))[0];
    return dtype === 'bool' ? value === 1 : value;
  }
}
