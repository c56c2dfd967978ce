// Random shapes, and random ways for them to lie in memory.
import type { LayoutOptions, TensorDType } from '@warpline/cudnn';
import type { Dice } from '@warpline/testkit/fuzz';
import { axesOf, count, type Shape } from './case.ts';
import { BYTES } from './formats.ts';

export const LAYOUTS = { 3: ['NCW', 'NWC'], 4: ['NCHW', 'NHWC'], 5: ['NCDHW', 'NDHWC'] };

export const between = (dice: Dice, least: number, most: number): number =>
  least + dice.below(most - least + 1);

/** As likely in each decade. */
export const spreadBetween = (dice: Dice, least: number, most: number): number =>
  Math.round(least * (most / least) ** (dice.below(1001) / 1000));

export function shuffled<T>(dice: Dice, list: readonly T[]): T[] {
  const rest = [...list];
  return list.map(() => rest.splice(dice.below(rest.length), 1)[0]);
}

export function divisorOf(dice: Dice, size: number): number {
  const divisors = [];
  for (let each = 1; each * each <= size; each++)
    if (size % each === 0) divisors.push(each, size / each);
  return dice.pick(divisors);
}

/** 1, small, odd, or at or beside a multiple of 8, 16 or 64. */
export function randomSize(dice: Dice, most: number): number {
  const multiple = dice.pick([8, 8, 16, 64]) * between(dice, 1, 4);
  const [small, any] = [between(dice, 2, 7), between(dice, 2, 40)];
  const size = dice.pick([
    1,
    small,
    small,
    any,
    any,
    multiple,
    multiple,
    multiple + dice.pick([-1, 1]),
  ]);
  return size <= most ? size : between(dice, 1, Math.max(Math.min(Math.floor(most), 9), 1));
}

/** Of at most `most` elements. */
export function randomShape(dice: Dice, rank: number, most: number): number[] {
  const shape = [];
  for (let left = rank - 1; left >= 0; left--)
    shape.push(randomSize(dice, most / count(shape) / 1.7 ** left));
  return dice.oneIn(3) ? shape.reverse() : shuffled(dice, shape);
}

/** Of about `elements`, with one long axis or with several middling ones. */
export function largeShape(dice: Dice, rank: number, elements: number): number[] {
  const rounded = (size: number): number =>
    size > 64 && dice.oneIn(2) ? size - (size % dice.pick([8, 64])) : Math.max(size, 1);
  if (rank === 1) return [rounded(elements)];
  const long = dice.oneIn(3)
    ? Math.round(elements ** (1 / Math.min(rank, 3)))
    : spreadBetween(dice, 1000, Math.min(elements, 300_000));
  const rest = randomShape(dice, rank - 2, Math.min(elements / long, 2000));
  const others = Math.floor(elements / long / count(rest));
  return shuffled(dice, [rounded(long), rounded(others), ...rest]);
}

/** Another shape of as many elements. */
export function refactored(dice: Dice, shape: Shape, rank: number): number[] {
  const sizes = [];
  for (let axis = 1; axis < rank; axis++) sizes.push(divisorOf(dice, count(shape) / count(sizes)));
  return shuffled(dice, [...sizes, count(shape) / count(sizes)]);
}

function randomStrides(dice: Dice, shape: Shape): number[] {
  const axes = axesOf(shape);
  const hwio = [...axes.slice(2), ...axes.slice(0, 2).reverse()];
  const channelsLast = [...axes.toSpliced(1, 1), ...axes.slice(1, 2)];
  const order = dice.pick([
    axes,
    axes,
    hwio,
    channelsLast,
    shuffled(dice, axes),
    shuffled(dice, axes),
  ]);
  const hasGaps = !dice.oneIn(3);
  const room = count(shape) > 100_000 ? 2 : 6;
  const strides = [];
  let span = hasGaps && dice.oneIn(4) ? between(dice, 2, Math.min(room, 3)) : 1;
  let packed = 1;
  for (const axis of order.toReversed()) {
    // The stride of an axis of size 1 addresses nothing, and may be anything.
    strides[axis] = shape[axis] === 1 && dice.oneIn(3) ? between(dice, 1, 50) : span;
    span *= shape[axis];
    packed *= shape[axis];
    const wider = dice.pick([span + between(dice, 1, 3), span + 8 - (span % 8), 2 * span]);
    if (hasGaps && dice.oneIn(2) && wider <= room * packed) span = wider;
  }
  return strides;
}

export function randomPlace(dice: Dice, dtype: TensorDType, shape: Shape): LayoutOptions {
  const place = {};
  const roll = dice.below(10);
  if (roll < 4) place.strides = randomStrides(dice, shape);
  else if (roll < 8 && shape.length in LAYOUTS) place.layout = dice.pick(LAYOUTS[shape.length]);
  if (dice.oneIn(4)) place.alignment = Math.max(dice.pick([1, 1, 2, 4, 8]), BYTES[dtype]);
  return place;
}
