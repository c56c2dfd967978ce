// Random calls of `np.fft`, on stored, lazy and strided operands, against NumPy.
import type { Arrays, NDArray } from '@warpline/array';
import { product } from '@warpline/core/library';
import { Dice, randomFloats } from '@warpline/testkit';
import { expect } from 'vitest';
import { askNumpy, assertTransform, type NumpyCall } from '../../../cufft/test/numpy.ts';

const ONE_AXIS = ['fft', 'ifft', 'rfft', 'irfft', 'hfft', 'ihfft'];
const SEVERAL_AXES = [
  'fftn',
  'ifftn',
  'rfftn',
  'irfftn',
  'irfftn',
  'fft2',
  'ifft2',
  'rfft2',
  'irfft2',
];
const SIZES = [1, 2, 2, 3, 4, 5, 6, 7];

/** Each gives an array with the values of `x`, which comes about in another way. */
const FORMS: Record<string, (np: Arrays, x: NDArray) => NDArray | Promise<NDArray>> = {
  stored: (_, x) => x,
  lazy: (np, x) => np.negative(np.negative(x)),
  reversed: (np, x) => np.scope(() => np.flip(x)).then((flipped) => np.flip(flipped)),
  async transposed(np, x) {
    const order = [...x.shape.keys()].reverse();
    return np.permuteDims(await np.scope(() => np.permuteDims(x, order)), order);
  },
  async offset(np, x) {
    const longer = await np.scope(() => np.concat([np.zeros([1], { dtype: x.dtype }), x.ravel()]));
    return longer.slice('1:').reshape(x.shape);
  },
};

function shuffled(dice: Dice, list: number[]): number[] {
  const rest = [...list];
  return list.map(() => rest.splice(dice.below(rest.length), 1)[0]);
}

function randomCall(seed: number, longSizes: readonly number[]) {
  const dice = new Dice(seed);
  const name = dice.pick(dice.oneIn(2) ? ONE_AXIS : SEVERAL_AXES);
  const isSingle = ONE_AXIS.includes(name);
  const shape = dice.some(name.endsWith('2') ? 2 : 1, dice.oneIn(3) ? 5 : 3, () =>
    dice.pick(SIZES),
  );
  const rank = shape.length;
  if (rank < 4 && dice.oneIn(3)) shape[dice.below(rank)] = dice.pick(longSizes);
  const usualCount = isSingle ? 1 : name.endsWith('2') ? 2 : rank;
  const hasAxes = !dice.oneIn(3);
  const count = hasAxes && name.endsWith('n') ? 1 + dice.below(rank) : usualCount;
  const all = [...shape.keys()];
  const axes = (hasAxes ? shuffled(dice, all) : all).slice(-count);
  const unused = all.filter((axis) => !axes.includes(axis));
  if (unused.length > 0 && dice.oneIn(12)) shape[dice.pick(unused)] = 0;
  const takesHalf = /^(ir|h)/.test(name);
  const hasLengths = dice.oneIn(2) || (takesHalf && shape[axes.at(-1) as number] === 1);
  const lengths = axes.map((axis) =>
    dice.oneIn(3) ? dice.pick(SIZES) : Math.max(1, shape[axis] + dice.below(5) - 2),
  );
  const signed = axes.map((axis) => (dice.oneIn(2) ? axis - rank : axis));
  const options = {
    ...(hasAxes && (isSingle ? { axis: signed[0] } : { axes: signed })),
    ...(hasLengths && (isSingle ? { n: lengths[0] } : { s: lengths })),
    norm: dice.pick([undefined, 'backward', 'ortho', 'forward']),
  };
  const reals = ['f32', 'f64', 'f32', 'f64', 'f16', 'i32'];
  const dtype = dice.pick(/^(r|ih)/.test(name) || dice.oneIn(4) ? reals : ['c64', 'c128']);
  const isComplex = dtype[0] === 'c';
  const data = Float64Array.from(randomFloats(product(shape) * (isComplex ? 2 : 1), seed));
  if (dtype === 'f16' || dtype === 'i32')
    for (const at of data.keys()) data[at] = Math.round(100 * data[at]);
  const keywords = isSingle ? options : { ...options, axes: signed };
  const reference: NumpyCall = { name, keywords, shape, isComplex, data };
  const [form, isTraced] = [dice.pick(Object.keys(FORMS)), dice.oneIn(5)];
  return { described: { seed, name, shape, dtype, options, form, isTraced }, reference };
}

/** Makes `count` calls from the seed `first` on. One axis of some has one of `longSizes`. */
export async function checkRandomCalls(
  np: Arrays,
  first: number,
  count: number,
  longSizes: readonly number[],
): Promise<void> {
  const calls = Array.from({ length: count }, (_, at) => randomCall(first + at, longSizes));
  const answers = askNumpy(calls.map(({ reference }) => reference));

  async function check(
    { described, reference }: (typeof calls)[number],
    at: number,
  ): Promise<void> {
    const { name, shape, dtype, options, form, isTraced } = described;
    const expected = answers[at];
    const given = np.asarray(reference.data, {
      shape,
      dtype: reference.isComplex ? 'c128' : 'f64',
    });
    const x = await FORMS[form](np, await np.scope(() => given.astype(dtype as 'f32')));
    const before = await x.read();
    const call = (operand: NDArray): NDArray => np.fft[name](operand, options);
    // A function remembers its latest call, so one that is alike, or nearly so, comes first.
    const nearly = [{}, {}, { norm: 'forward' }, { norm: 'backward' }, { n: 2 }, { axis: 0, n: 3 }];
    if (ONE_AXIS.includes(name)) np.fft[name](np.negative(x), { ...options, ...nearly[at % 6] });
    const result = (isTraced ? np.jit(call) : call)(x);
    const part = ['f16', 'f32', 'c64'].includes(dtype) ? 'f32' : 'f64';
    expect(result.shape).toEqual(expected.shape);
    expect(result.dtype).toBe(expected.isComplex ? { f32: 'c64', f64: 'c128' }[part] : part);
    // A result of a few terms may be far smaller than what was summed for it.
    const floor =
      expected.data.length < 8 ? 0.25 * Math.hypot(...reference.data.subarray(0, 8)) : 0;
    assertTransform((await result.read()) as Float64Array, expected.data, part, floor);
    expect(await x.add(0).read()).toEqual(before.map((value) => value + 0));
  }

  const failures: string[] = [];
  for (const [at, call] of calls.entries()) {
    await np
      .scope(() => check(call, at))
      .catch(({ message }) => failures.push(`${JSON.stringify(call.described)}: ${message}`));
  }
  expect(failures).toEqual([]);
}
