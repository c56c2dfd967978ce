import { convert, type DType } from '@warpline/core';
import { compile } from '@warpline/cuda';
import { CUDA_FLAGS, type Side, searchSorted } from '@warpline/fusion';
import { createDevice } from '@warpline/occa';
import { Dice } from '@warpline/testkit/fuzz';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { array, type Case, checkCases, programOf } from './routines/cases.ts';
import { emulatedRunner, oklRunner, sourcesOf } from './routines/runners.ts';

const options = { timeout: 120_000 };

const search = (dtype: DType, length: number, count: number, side: Side) =>
  searchSorted(array('t', dtype, [length]), array('v', dtype, [count]), side, 'i32');

function cases(): Case[] {
  const dice = new Dice(1);
  const draw = (count: number) =>
    Float32Array.from({ length: count }, () =>
      dice.oneIn(6) ? dice.pick([NaN, Infinity, -Infinity, -0]) : dice.below(41) - 20,
    );
  const rank = (value: number) => (Number.isNaN(value) ? 100 : Math.max(Math.min(value, 99), -99));
  const bytes = (values: Float32Array) => new Uint8Array(convert(values, 'f32').buffer);
  return (['left', 'right'] as const).flatMap((side) =>
    [1, 2, 3, 7, 8, 9, 200].map((length): Case => {
      const [table, values] = [draw(length).sort(), draw(4100)];
      const margin = side === 'left' ? 0 : 0.5;
      const expected = Int32Array.from(
        values,
        (value) => table.filter((each) => rank(each) < rank(value) + margin).length,
      );
      return {
        label: `search ${side} in ${length}`,
        node: search('f32', length, values.length, side),
        inputs: { t: bytes(table), v: bytes(values) },
        check: (result) => expect(new Int32Array(result.slice().buffer)).toEqual(expected),
      };
    }),
  );
}

describeWith('Binary search', [needs.compiler], () => {
  test('agrees with counting, in OKL', options, async () => {
    using device = await createDevice({ mode: 'OpenMP' });
    await checkCases(oklRunner(device), cases());
  });

  test('agrees with counting, in emulated CUDA', options, () =>
    checkCases(emulatedRunner, cases()),
  );
});

describeWith('Binary search under NVRTC', [needs.nvrtc], () => {
  test('compiles', options, async () => {
    const nodes = [search('f32', 9, 9, 'left'), search('bool', 9, 2 ** 32, 'right')];
    for (const source of sourcesOf(nodes.map(programOf))) {
      await compile(source, { arch: 'sm_90', flags: CUDA_FLAGS });
    }
  });
});

test('a new length needs no new search kernel', () => {
  const sources = (length: number) => sourcesOf([programOf(search('f32', length, length, 'left'))]);
  expect(sources(2 ** 26)).toEqual(sources(17));
});
