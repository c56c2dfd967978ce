// The generator of random calls and its checker, without a GPU.
import { createCublas } from '@warpline/cublas';
import { cublasStatus_t } from '@warpline/cublas/raw';
import { convert, createContext } from '@warpline/cuda';
import { fakeDriverPath, hasCCompiler, randomFloats } from '@warpline/testkit';
import { Dice } from '@warpline/testkit/fuzz';
import { describeBackends, importBackend, needs } from '@warpline/testkit/vitest';
import { describe, expect, test, vi } from 'vitest';
import { Arena } from './random/arena.ts';
import { type Call, countOf, describeCall, indexIn } from './random/call.ts';
import { findWrongValue } from './random/check.ts';
import { MOST_TERMS } from './random/check-products.ts';
import { BYTES, elementsAt, isFp8 } from './random/formats.ts';
import { generateCall } from './random/generate.ts';
import { runModel } from './random/model.ts';
import { runCall } from './random/run.ts';
import { Tally } from './random/tally.ts';
import { standInFor } from './stand-in.js';

if (hasCCompiler()) vi.stubEnv('WARPLINE_LIBRARY_PATH', fakeDriverPath());

const CASES = Number(process.env.WARPLINE_TEST_CASES ?? 400);
const FIRST_SEED = Number(process.env.WARPLINE_TEST_SEED ?? 1);
const calls = Array.from({ length: CASES }, (_, index) => generateCall(FIRST_SEED + index));

const termsOf = ({ arrays: { a, c } }: Call): number => (c ? countOf(c) * a.sizes[2] : 0);
const outputOf = ({ arrays }: Call) => Object.keys(arrays).find((name) => arrays[name].isOutput);
const titleOf = (call: Call): string => `Seed ${call.seed}\n${describeCall(call)}`;

function* modelled(chosen: readonly Call[]) {
  for (const call of chosen) {
    const before = new Arena(call);
    const after = before.copy();
    yield { call, before, after, returned: runModel(after), dice: new Dice(call.seed) };
  }
}

test.each(['f16', 'bf16', 'f8e4m3', 'f8e5m2'] as const)('%s is read and written right', (dtype) => {
  const codes = (isFp8(dtype) ? Uint8Array : Uint16Array).from(
    { length: 256 ** BYTES[dtype] },
    (_, code) => code,
  );
  const { get, set } = elementsAt(codes.buffer, 0, dtype);
  expect(Float64Array.from(codes, get).join()).toBe(convert(codes, 'f64', { from: dtype }).join());
  const values = randomFloats(codes.length).map((value, index) => value * 2 ** ((index % 50) - 30));
  for (const [index, value] of values.entries()) set(index, value);
  expect(codes.join()).toBe(convert(values, dtype).join());
});

describe('the checker', () => {
  const affordable = calls.filter((call) => termsOf(call) < 3 * MOST_TERMS);
  const quick = calls.filter((call) => termsOf(call) < 100_000);

  test('passes a model that sums in f32', () => {
    for (const { call, before, after, returned } of modelled(affordable)) {
      expect(findWrongValue(before, after, returned), titleOf(call)).toBeUndefined();
    }
  });

  test('finds one wrong element', () => {
    const nudged = { all: 0, found: 0 };
    for (const { call, before, after, returned, dice } of modelled(quick)) {
      const name = outputOf(call);
      const spec = name && call.arrays[name];
      if (spec && countOf(spec) === 0) continue;
      const index = spec && indexIn(spec, ...spec.sizes.map((size) => dice.below(size)));
      const right = spec ? after.elements(name).get(index) : returned;
      const isFound = (value: number): boolean => {
        if (spec) after.elements(name).set(index, value);
        return findWrongValue(before, after, value) !== undefined;
      };
      const gross = Number.isFinite(right) ? (right > 0 ? -400 : 400) : 0;
      expect(isFound(gross), titleOf(call)).toBe(true);
      const { dtype } = spec || call.arrays.x;
      const share = { f64: 1e-9, f32: 1e-3, f16: 2 ** -7, bf16: 2 ** -4 }[dtype];
      if (!share || !right || !Number.isFinite(right) || call.options.tf32) continue;
      if (call.options.activation === 'geluTanh' || isFp8(call.arrays.a?.dtype)) continue;
      nudged.all++;
      if (isFound(right * (1 + share))) nudged.found++;
    }
    // Where terms cancel, a small share of the result is within the error of their sum.
    expect(nudged.found).toBeGreaterThan(0.9 * nudged.all);
  });

  test('finds a wrong tile in a product that it only samples', () => {
    const isSampled = (call: Call) =>
      termsOf(call) > MOST_TERMS && call.arrays.c.sizes.slice(1).every((size) => size > 32);
    const large = affordable.filter(isSampled);
    expect(large).not.toEqual([]);
    for (const { call, before, after } of modelled(large)) {
      const { set } = after.elements('c');
      for (let at = 0; at < 32 * 32; at++) set(indexIn(call.arrays.c, 0, at >> 5, at & 31), -400);
      expect(findWrongValue(before, after), titleOf(call)).toMatch(/^c\[\d+\] .* is -\d+, not/);
    }
  });

  test('finds a write in a guard band, in a gap, or to an input', { tags: 'long' }, () => {
    for (const { call, before, after, returned } of modelled(quick)) {
      for (const [name, spec] of Object.entries(call.arrays)) {
        const expectFound = (index: number, where: string): void => {
          const at = before.slots[name].byteOffset + index * BYTES[spec.dtype];
          after.bytes[at] ^= 1;
          expect(findWrongValue(before, after, returned)).toContain(
            `${name}[${index}], in ${where}`,
          );
          after.bytes[at] ^= 1;
        };
        for (const index of [-1, spec.length]) expectFound(index, 'a guard band');
        if (!spec.isOutput && spec.length > 0) expectFound(spec.length - 1, 'an input');
        const hasGaps = call.method !== 'gemm' && call.method !== 'matmul' && spec.steps[1] > 1;
        if (spec.isOutput && hasGaps && spec.length > 1) expectFound(1, 'a gap');
      }
    }
  });
});

describeBackends('random calls, on a stand-in', [needs.compiler, needs.cublas], (name) => {
  async function tallyOf(chosen: readonly Call[], check, status?: number): Promise<Tally> {
    const { backend, failures } = standInFor(await importBackend(name));
    await using gpu = await createContext({ backend });
    using blas = await createCublas(gpu, { workspaceBytes: 2 ** 16 });
    using other = gpu.createStream();
    if (status) failures.set('cublasLtMatmulAlgoGetHeuristic', status);
    const tally = new Tally();
    for (const call of chosen) tally.add(call, await runCall(blas, other, call, check));
    return tally;
  }

  test('pass the checks of their arguments', async () => {
    const tally = await tallyOf(calls, () => undefined);
    expect([...tally.findings, ...tally.refusals].join('\n')).toBe('');
    expect(tally.counts.right).toBe(CASES);
  });

  test('are told apart as wrong, refused or faults', async () => {
    const products = calls
      .filter((call) => call.method === 'matmul' && termsOf(call) > 100)
      .filter(({ options }) => options.alpha === undefined)
      .slice(0, 4);
    const idle = await tallyOf(products, undefined);
    expect(idle.summary).toBe('4 calls: 0 right, 0 refused, 4 wrong, 0 faults, 0 late errors');
    expect(idle.findings[0]).toMatch(/Seed \d+: c\[\d+\] .* not .*\n +matmul\(a, b, c, \{ m: /);
    const refused = await tallyOf(products, undefined, cublasStatus_t.CUBLAS_STATUS_NOT_SUPPORTED);
    expect(refused.counts.refused).toBe(4);
    expect(refused.refusals[0]).toMatch(/^\d × refused: .*has no kernel/);
    const failed = await tallyOf(products, undefined, cublasStatus_t.CUBLAS_STATUS_INTERNAL_ERROR);
    expect(failed.counts.fault).toBe(4);
  });
});
