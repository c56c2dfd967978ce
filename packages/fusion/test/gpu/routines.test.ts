import assert from 'node:assert/strict';
import { type DType, dtypes } from '@warpline/core';
import { type Context, createContext } from '@warpline/cuda';
import { argsort, type Node, scan, scatter, sort } from '@warpline/fusion';
import { assertClose, assertSameBytes, randomFloats } from '@warpline/testkit';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { afterAll, beforeAll, test } from 'vitest';
import { array, checkCases, programOf } from '../routines/cases.ts';
import { gpuRunner } from '../routines/runners.ts';
import * as suite from '../routines/suite.ts';

/** Enough for several waves of blocks, and no multiple of any tile. */
const LENGTH = 2 ** 22 + 12_345;

describeBackends('Routines', [needs.gpu, needs.nvrtc], (backend) => {
  let gpu: Context;
  beforeAll(async () => {
    gpu = await createContext({ backend });
  });
  afterAll(() => gpu?.[Symbol.asyncDispose]());

  /** Fills `y` with the result, which must be the same in each of several runs. */
  async function compute<T extends Float32Array | Int32Array>(node: Node, y: T, inputs: object) {
    const [run] = await gpuRunner(gpu)([programOf(node)]);
    const entries = Object.entries({ ...inputs, y });
    const buffers = entries.map(([name, { buffer }]) => [name, new Uint8Array(buffer)]);
    await run(Object.fromEntries(buffers));
    const first = y.slice();
    await run(Object.fromEntries(buffers));
    assertSameBytes(y, first);
    return y;
  }

  test('scan', () => checkCases(gpuRunner(gpu), suite.scans(dtypes)));
  test('sort', () => checkCases(gpuRunner(gpu), suite.sorts(dtypes, 14_000)));
  // Narrower types are cast to one of these.
  const scattered: DType[] = ['f32', 'f64', 'i32', 'u32', 'i64', 'u64'];
  test('scatter', () => checkCases(gpuRunner(gpu), suite.scatters(scattered)));
  test('take odd shapes', () => checkCases(gpuRunner(gpu), suite.oddShapes()));
  test('keep long sums accurate', () => suite.checkLongSums(gpuRunner(gpu), 2 ** 24));

  test('take 64-bit indices', () => {
    const types: DType[] = ['f32', 'i64'];
    const cases = [...suite.scans(types), ...suite.sorts(types, 14_000), ...suite.scatters(types)];
    return suite.withWideIndices(() => checkCases(gpuRunner(gpu), cases));
  });

  test('scan a long row', async () => {
    const x = randomFloats(LENGTH).map(Math.abs);
    const sums = await compute(scan('add', array('x', 'f32', [LENGTH]), 0), x.slice(), { x });
    let total = 0;
    const exact = x.map((term) => {
      total += term;
      return total;
    });
    assertClose(sums, exact, { relative: 2e-6 });
  });

  test('sort a long row, stably', async () => {
    const x = randomFloats(LENGTH);
    const source = array('x', 'f32', [LENGTH]);
    const sorted = await compute(sort(source, 0, false), x.slice(), { x });
    const order = await compute(argsort(source, 0, false, 'i32'), new Int32Array(LENGTH), { x });
    const follows = (at: number): boolean =>
      sorted[at - 1] < sorted[at] || (sorted[at - 1] === sorted[at] && order[at - 1] < order[at]);
    assert(order.every((from, at) => x[from] === sorted[at] && (at === 0 || follows(at))));
  });

  test.each([7, 5000, 2 ** 20])('scatter many terms into %i bins', async (length) => {
    const x = randomFloats(LENGTH);
    const i = Int32Array.from(randomFloats(LENGTH, 2), (each) => ((each + 1) / 2) * length);
    const [sums, greatest] = [new Float64Array(length), new Float32Array(length).fill(-Infinity)];
    for (let at = 0; at < LENGTH; at++) {
      sums[i[at]] += x[at];
      greatest[i[at]] = Math.max(greatest[i[at]], x[at]);
    }
    const combined = (reduction: 'add' | 'max') => {
      const operands = [array('i', 'i32', [LENGTH]), array('x', 'f32', [LENGTH, 1])] as const;
      return compute(scatter(reduction, length, ...operands), new Float32Array(length), { i, x });
    };
    assertClose(await combined('add'), sums, { relative: 2 ** -23, absolute: 1e-9 });
    assertSameBytes(await combined('max'), greatest);
  });
});
