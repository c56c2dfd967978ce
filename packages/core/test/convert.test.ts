import { convert } from '@warpline/core';
import { elementsToWrite, scalarBytes } from '@warpline/core/internal';
import { describe, expect, test } from 'vitest';

const formats = [
  { dtype: 'f16', bits: 16, fraction: 10, bias: 15, largest: 0x7bff, max: 65504, overflow: 0x7c00 },
  {
    dtype: 'bf16',
    bits: 16,
    fraction: 7,
    bias: 127,
    largest: 0x7f7f,
    max: 255 * 2 ** 120,
    overflow: 0x7f80,
  },
  { dtype: 'f8e4m3', bits: 8, fraction: 3, bias: 7, largest: 0x7e, max: 448, overflow: 0x7e },
  { dtype: 'f8e5m2', bits: 8, fraction: 2, bias: 15, largest: 0x7b, max: 57344, overflow: 0x7b },
] as const;

describe.each(formats)('$dtype', ({ dtype, bits, fraction, bias, largest, max, overflow }) => {
  const Storage = bits === 16 ? Uint16Array : Uint8Array;
  const sign = 2 ** (bits - 1);
  const patterns = Storage.from({ length: largest + 1 }, (_, pattern) => pattern);
  /** The definition of a binary floating-point number. */
  const valueOfBits = (pattern) => {
    const [exponent, part] = [pattern >> fraction, (pattern % 2 ** fraction) / 2 ** fraction];
    return exponent === 0 ? part * 2 ** (1 - bias) : (1 + part) * 2 ** (exponent - bias);
  };
  const values = Float64Array.from(patterns, valueOfBits);

  test('every finite value decodes and encodes exactly, with either sign', () => {
    expect(values.at(-1)).toBe(max);
    expect(convert(patterns, 'f64', { from: dtype })).toEqual(values);
    expect(convert(values, dtype)).toEqual(patterns);
    const negative = patterns.map((pattern) => pattern + sign);
    expect(
      convert(
        values.map((value) => -value),
        dtype,
      ),
    ).toEqual(negative);
    expect(convert(negative, 'f64', { from: dtype })).toEqual(values.map((value) => -value));
  });

  test('every tie goes to even, and the least nudge off it decides', () => {
    const lower = patterns.slice(0, -1);
    const ties = Float64Array.from(lower, (pattern) => (values[pattern] + values[pattern + 1]) / 2);
    expect(convert(ties, dtype)).toEqual(lower.map((pattern) => pattern + (pattern % 2)));
    expect(
      convert(
        ties.map((tie) => tie * (1 - 2 ** -52)),
        dtype,
      ),
    ).toEqual(lower);
    expect(
      convert(
        ties.map((tie) => tie * (1 + 2 ** -52)),
        dtype,
      ),
    ).toEqual(lower.map((pattern) => pattern + 1));
  });

  test('overflow, underflow and NaN', () => {
    const edge = max + (max - values.at(-2)) / 2;
    const inputs = [
      edge * (1 - 2 ** -52),
      edge * (1 + 2 ** -52),
      1e300,
      -Infinity,
      Number.MIN_VALUE,
    ];
    expect([...convert(inputs, dtype)]).toEqual([largest, overflow, overflow, overflow + sign, 0]);
    expect([...convert(convert([NaN], dtype), 'f32', { from: dtype })]).toEqual([NaN]);
  });
});

test('a wide integer is rounded once', () => {
  expect([...convert([2n ** 60n + 2n ** 36n + 1n], 'f32')]).toEqual([2 ** 60 + 2 ** 37]);
});

test('integer types take only what they can hold', () => {
  expect(convert([1n, 255, true], 'u8')).toEqual(Uint8Array.of(1, 255, 1));
  expect(convert(Float64Array.of(-3, 2 ** 60), 'i64')).toEqual(BigInt64Array.of(-3n, 2n ** 60n));
  expect(convert([0, -2, 0n], 'bool')).toEqual(Uint8Array.of(0, 1, 0));
  for (const value of [256, -1, 1.5, NaN, '1', undefined]) {
    expect(() => convert([0, value], 'u8')).toThrow('data[1] must be an integer from 0 to 255');
  }
  expect(() => convert([1], 'f32', { form: 'f16' })).toThrow("but got 'form'");
  expect(() => convert(new Float32Array(1), 'f32', { from: 'f16' })).toThrow('a Uint16Array');
});

test.each([
  ['i32', 2 ** 31],
  ['u64', -1],
  ['u64', 2n ** 64n],
  ['i64', 2 ** 53],
  ['f32', 1e39],
  ['f16', 65520],
  ['f8e4m3', 449],
  ['f64', 1n],
  ['bool', 2],
])('a scalar of %s refuses %s', (dtype, value) => {
  expect(() => scalarBytes(dtype, value, 'x')).toThrow(/^x must be/);
});

test.each([-1, -(2 ** 32), -(2 ** 40) - 3, 2 ** 53 - 1])('%i packs as an i64', (value) => {
  expect(new BigInt64Array(scalarBytes('i64', value, 'x').buffer)[0]).toBe(BigInt(value));
});

test.each(formats)('an array that could hold the bits of $dtype must say so', ({ dtype, bits }) => {
  const [Storage, integer] = bits === 16 ? [Uint16Array, 'u16'] : [Uint8Array, 'u8'];
  const data = Storage.of(48);
  expect(() => convert(data, dtype)).toThrow(
    `\`from\` must be '${dtype}' if the data holds raw bits, or '${integer}' if it holds integers`,
  );
  expect(convert(data, dtype, { from: dtype })).toEqual(data);
  expect(convert(data, dtype, { from: integer })).toEqual(convert([48], dtype));
  expect(convert(Int32Array.of(48), dtype)).toEqual(convert([48], dtype));
});

test.runIf('Float16Array' in globalThis)('a Float16Array holds values, and needs no `from`', () => {
  const halves = globalThis.Float16Array.of(1.5, -300);
  expect(convert(halves, 'f16')).toEqual(new Uint16Array(halves.buffer));
  expect([...convert(halves, 'f32', { from: 'f16' })]).toEqual([1.5, -300]);
});

test('a byte that is no bool is found wherever it lies', () => {
  for (let offset = 0; offset < 4; offset++) {
    for (let length = 0; length < 13; length++) {
      const bytes = new Uint8Array(offset + length).fill(1).subarray(offset);
      expect(elementsToWrite(bytes, 'bool')).toBe(bytes);
      for (let at = 0; at < length; at++) {
        bytes.fill(1)[at] = 2 << (at % 7);
        expect([...elementsToWrite(bytes, 'bool')]).toEqual(Array(length).fill(1));
      }
    }
  }
});
