import { expect, test } from 'vitest';
import { tabulate } from './integers.ts';
import { describeModes } from './modes.ts';

describeModes('Loops', (bench) => {
  /** Runs a kernel whose last argument is an array of `length` counters, and returns those. */
  async function visits(name: string, length: number, ...args: number[]): Promise<number[]> {
    using kernel = await bench.build('loops', name);
    using counters = bench.device.zeros('i32', length);
    kernel.run(...args, counters);
    return [...(await counters.read())];
  }

  test.each([
    [3, 45, 2],
    [0, 63, 7],
    [5, 5, 1],
    [9, 2, 3],
  ])('a tile from %i up to %i by %i visits each iteration once', async (first, last, step) => {
    const expected = tabulate(70, (i) =>
      Number(i >= first && i <= last && (i - first) % step === 0),
    );
    expect(await visits('tileWithStep', 70, first, last, step)).toEqual(expected);
  });

  test.each([
    [6, -7, 12],
    [1, 0, 16],
    [-2, 2 ** 31 - 10, 2 ** 31 - 1],
    [-3, 0, 5],
    [3, 5, 5],
  ])('nested tiles from %i down and from %i to %i stop at both edges', async (top, left, right) => {
    expect(await visits('nestedTiles', 240, top, left, right)).toEqual(
      tabulate(240, (i) => Number(i < 20 * (top + 3) && i % 20 < right - left)),
    );
  });

  test('a tile that counts an unsigned iterator down does not wrap', async () => {
    expect(await visits('tileDownward', 40, 37)).toEqual(
      tabulate(40, (i) => Number(i > 0 && i <= 37)),
    );
  });

  test.each([1, 7, 5000])('a tile may have the run-time size %i', async (size) => {
    expect(await visits('tileOfAnySize', 6010, 6001, size)).toEqual(
      tabulate(6010, (i) => Number(i < 6001)),
    );
  });

  test('a step or a tile size that cannot work is an error', async () => {
    const refusal = {
      code: 'INVALID_ARGUMENT',
      message: expect.stringMatching(/cannot run with these arguments/),
    };
    await expect(visits('tileWithStep', 9, 0, 5, 0)).rejects.toMatchObject(refusal);
    await expect(visits('tileWithStep', 9, 0, 5, -1)).rejects.toMatchObject(refusal);
    await expect(visits('tileOfAnySize', 9, 5, 0)).rejects.toMatchObject(refusal);
  });

  test('check=false runs whole tiles', async () => {
    expect(await visits('uncheckedTile', 20, 10)).toEqual(tabulate(20, (i) => Number(i < 16)));
  });

  test('either half of a tile may be plain, and both may have one role', async () => {
    expect(await visits('halfTiles', 40, 11)).toEqual(tabulate(40, (i) => (i < 33 ? 11 : 0)));
  });

  test('bounds keep their precedence', async () => {
    expect(await visits('awkwardBounds', 60, 11)).toEqual(
      tabulate(60, (i) => Number(i < 44 && i % 11 < 5)),
    );
  });

  test.each([4.5, 5, -1.5])('the real bound %f is compared as C compares it', async (limit) => {
    expect(await visits('realBound', 12, limit)).toEqual(
      tabulate(12, (i) => Number(i - 3 < limit)),
    );
  });

  test('iterators work up to INT_MAX, and past 32 bits', async () => {
    const expected = tabulate(40, (i) => Number(i >= 1 && i <= 20) + (i < 5 ? 10 : 0));
    expect(await visits('nearTheLimit', 40, 2 ** 31 - 1)).toEqual(expected);
  });

  test('axes may come in any order', async () => {
    expect(await visits('axesOutOfOrder', 1700)).toEqual(tabulate(1700, (i) => Number(i < 1680)));
  });

  test('bounds may depend on the loops around them', async () => {
    const inside = (row: number, column: number, k: number) => Number(column <= k && k <= row);
    const expected = tabulate(729, (i) => inside(Math.floor(i / 81), Math.floor(i / 9) % 9, i % 9));
    expect(await visits('triangle', 729, 9)).toEqual(expected);
  });

  test('bounds may be read from memory', async () => {
    const lengths = tabulate(600, (b) => (b * 37) % 700);
    using kernel = await bench.build('loops', 'boundsInMemory');
    using counts = bench.device.from([599, ...lengths], { dtype: 'i32' });
    using counters = bench.device.zeros('i32', 600 * 700);
    kernel.run(counts, counters);
    const expected = tabulate(600 * 700, (i) =>
      Number(i < 599 * 700 && i % 700 < (lengths[Math.floor(i / 700)] ?? 0)),
    );
    expect((await counters.read()).join('')).toBe(expected.join(''));
  });

  test('an axis may have more groups than one launch can', async () => {
    expect((await visits('manyRows', 70001, 70000)).join('')).toBe(`${'1'.repeat(70000)}0`);
  });

  test('return ends one iteration', async () => {
    const expected = tabulate(24, (i) => Number(Math.floor(i / 6) !== 1 && i % 2 === 1));
    expect(await visits('earlyReturn', 24, 6)).toEqual(expected);
  });
});
