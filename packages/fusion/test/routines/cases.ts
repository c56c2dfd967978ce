// Random scans, sorts and scatters, with what plain JavaScript makes of them. The terms of sums and
// products are such that every order of combining them gives the same result.
import assert from 'node:assert/strict';
import { bytesPerElement, convert, type DType } from '@warpline/core';
import { packedStrides, product } from '@warpline/core/internal';
import * as fusion from '@warpline/fusion';
import { assertSameBytes, randomBytes } from '@warpline/testkit';
import type { Dice } from '@warpline/testkit/fuzz';
import { expect } from 'vitest';
import type { Buffers, Runner } from '../runners/runner.ts';

type Scalar = number | bigint;
type Shape = readonly number[];

export interface Case {
  readonly label: string;
  readonly node: fusion.Node;
  readonly inputs: Buffers;
  check(result: Uint8Array): void;
}

const isFloat = (dtype: DType): boolean => fusion.kindOf(dtype) === 'float';

function decode(bytes: Uint8Array, dtype: DType): Scalar[] {
  const Host = convert([], dtype).constructor;
  const elements = new Host(bytes.slice().buffer);
  return isFloat(dtype)
    ? [...convert(elements, 'f64', { from: dtype })]
    : Array.from(elements, BigInt);
}

const encode = (values: Scalar[], dtype: DType): Uint8Array =>
  new Uint8Array(convert(values, dtype).buffer);

export const array = (buffer: string, dtype: DType, shape: Shape): fusion.Node =>
  fusion.input({ buffer, dtype, shape, strides: packedStrides(shape), alignment: 1 });

export function programOf(node: fusion.Node): fusion.Program {
  const { dtype, shape } = node;
  const stored = { buffer: 'y', dtype, shape, strides: packedStrides(shape), alignment: 1 };
  return fusion.fuse([{ node, stored }]);
}

/** Any bits at all, or few distinct ones, with zeros, infinities and NaNs of both signs among them. */
function anyBytes(dice: Dice, dtype: DType, count: number): Uint8Array {
  const bytes = randomBytes(count * bytesPerElement(dtype), dice.below(2 ** 30)).slice();
  if (dtype === 'bool') return bytes.map((byte) => byte & 1);
  const size = bytesPerElement(dtype);
  const special = isFloat(dtype) ? [0, Infinity, NaN, 1] : [0, 1, ...fusion.rangeOf(dtype)];
  const choices = special.map((value) => encode([value], dtype));
  const rarity = dice.pick([1, 3, 50]);
  for (let at = 0; at < count; at++) {
    if (!dice.oneIn(rarity)) continue;
    bytes.set(dice.pick(choices), at * size);
    if (dice.oneIn(2)) bytes[(at + 1) * size - 1] ^= 0x80;
  }
  return bytes;
}

function terms(dice: Dice, reduction: fusion.ReductionName, dtype: DType, count: number) {
  const some = (make: (at: number) => Scalar) =>
    encode(
      Array.from({ length: count }, (_, at) => make(at)),
      dtype,
    );
  const rarely = (): boolean => dice.oneIn(Math.ceil(count / 2));
  if (dtype === 'bool') {
    return some(() => Number(rarely() === (reduction === 'add' || reduction === 'max')));
  }
  if (!isFloat(dtype)) {
    const bytes = randomBytes(count * bytesPerElement(dtype), dice.below(2 ** 30)).slice();
    // Even factors would soon leave nothing but 0.
    return reduction === 'multiply' ? bytes.map((byte) => byte | 1) : bytes;
  }
  const usual = {
    add: () => dice.below(7) - 3,
    multiply: () => dice.pick([1, -1]),
    min: () => dice.pick([1, -1]) * (1 + dice.below(400)),
    max: () => dice.pick([1, -1]) * (1 + dice.below(400)),
  }[reduction];
  const odd = dice.pick([1, 1, NaN, Infinity]);
  return some(() => (rarely() ? odd : usual()));
}

function combiner(reduction: fusion.ReductionName, dtype: DType) {
  const wrap = dtype.startsWith('i') ? BigInt.asIntN : BigInt.asUintN;
  const fit = (x) =>
    isFloat(dtype) ? x : dtype === 'bool' ? BigInt(x > 0) : wrap(8 * bytesPerElement(dtype), x);
  return {
    add: (a, b) => fit(a + b),
    multiply: (a, b) => fit(a * b),
    min: (a, b) => (Number.isNaN(a) || a < b ? a : b),
    max: (a, b) => (Number.isNaN(a) || a > b ? a : b),
  }[reduction];
}

/** The flat positions of each line along an axis. */
function* linesOf(shape: Shape, axis: number): Generator<number[]> {
  const [length, inner] = [shape[axis], product(shape.slice(axis + 1))];
  for (let line = 0; line * length < product(shape); line++) {
    const first = Math.floor(line / inner) * length * inner + (line % inner);
    yield Array.from({ length }, (_, at) => first + at * inner);
  }
}

/** All NaNs are alike here, but the zeros are not. */
function assertValues(result: Uint8Array, expected: Scalar[], dtype: DType): void {
  const [got, wanted] = [decode(result, dtype), decode(encode(expected, dtype), dtype)];
  const at = wanted.findIndex((each, index) => !Object.is(each, got[index]));
  assert(at < 0, `Element ${at} is ${got[at]}, not ${wanted[at]}`);
}

export function scanCase(
  dice: Dice,
  reduction: fusion.ReductionName,
  dtype: DType,
  shape: Shape,
  axis: number,
): Case {
  const x = terms(dice, reduction, dtype, product(shape));
  if (reduction === 'add' && isFloat(dtype) && x.length > 0) x.set(encode([-0], dtype));
  return {
    label: `scan ${reduction} of ${dtype} [${shape}] along ${axis}`,
    node: fusion.scan(reduction, array('x', dtype, shape), axis),
    inputs: { x },
    check(result) {
      const [values, combine] = [decode(x, dtype), combiner(reduction, dtype)];
      for (const line of linesOf(shape, axis)) {
        for (let at = 1; at < line.length; at++) {
          values[line[at]] = combine(values[line[at - 1]], values[line[at]]);
        }
      }
      assertValues(result, values, dtype);
    },
  };
}

const compare = (a: Scalar, b: Scalar): number =>
  a < b ? -1 : a > b ? 1 : Number(Number.isNaN(a)) - Number(Number.isNaN(b));

export function sortCase(
  dice: Dice,
  dtype: DType,
  shape: Shape,
  axis: number,
  indexType?: 'i32' | 'i64',
): Case {
  const descending = dice.oneIn(2);
  const [x, size] = [anyBytes(dice, dtype, product(shape)), bytesPerElement(dtype)];
  const source = array('x', dtype, shape);
  return {
    label: `${indexType ? 'argsort' : 'sort'} of ${dtype} [${shape}] along ${axis}, descending: ${descending}`,
    node: indexType
      ? fusion.argsort(source, axis, descending, indexType)
      : fusion.sort(source, axis, descending),
    inputs: { x },
    check(result) {
      const values = decode(x, dtype);
      const [positions, sorted] = [values.map(() => 0), x.slice()];
      for (const line of linesOf(shape, axis)) {
        const order = [...line.keys()].sort(
          (a, b) => (descending ? -1 : 1) * compare(values[line[a]], values[line[b]]),
        );
        for (const [at, from] of order.entries()) {
          positions[line[at]] = from;
          sorted.set(x.subarray(line[from] * size, (line[from] + 1) * size), line[at] * size);
        }
      }
      if (indexType) assertValues(result, positions, indexType);
      // A kernel that transposes minifloats may change one NaN for another.
      else if (axis < shape.length - 1) assertValues(result, decode(sorted, dtype), dtype);
      else assertSameBytes(result, sorted);
    },
  };
}

export function scatterCase(
  dice: Dice,
  reduction: 'add' | 'min' | 'max',
  dtype: DType,
  [count, length, width]: Shape,
  indexType: 'i32' | 'i64',
): Case {
  const outside = [-1, length, -(2 ** 31), 2 ** 31 - 1, ...(indexType === 'i64' ? [2 ** 32] : [])];
  const [crowded, rarity] = [dice.below(length), dice.pick([1, 2, 2, 1000, 1000])];
  const bins = Array.from({ length: count }, () =>
    dice.oneIn(20) ? dice.pick(outside) : dice.oneIn(rarity) ? crowded : dice.below(length),
  );
  const x = terms(dice, reduction, dtype, count * width);
  const operands = [array('i', indexType, [count]), array('x', dtype, [count, width])] as const;
  return {
    label: `scatter ${reduction} of ${dtype} [${count},${width}] into ${length} by ${indexType}`,
    node: fusion.scatter(reduction, length, ...operands),
    inputs: { i: encode(bins, indexType), x },
    check(result) {
      const [least, greatest] = fusion.rangeOf(dtype);
      const identity = { add: 0, min: greatest, max: least }[reduction];
      const totals = Array(length * width).fill(isFloat(dtype) ? identity : BigInt(identity));
      const combine = combiner(reduction, dtype);
      for (const [at, value] of decode(x, dtype).entries()) {
        const bin = bins[Math.floor(at / width)];
        const cell = bin * width + (at % width);
        if (bin >= 0 && bin < length) totals[cell] = combine(totals[cell], value);
      }
      assertValues(result, totals, dtype);
    },
  };
}

/** Each result must be right, and each operand unchanged. */
export async function checkCases(runner: Runner, cases: readonly Case[]): Promise<void> {
  const runs = await runner(cases.map(({ node }) => programOf(node)));
  const findings: string[] = [];
  for (const [at, { label, node, inputs, check }] of cases.entries()) {
    const y = new Uint8Array(product(node.shape) * bytesPerElement(node.dtype)).fill(0xa5);
    const copies = Object.entries(inputs).map(([name, bytes]) => [name, bytes.slice()] as const);
    try {
      await runs[at]({ ...Object.fromEntries(copies), y });
      for (const [name, bytes] of copies) assertSameBytes(bytes, inputs[name]);
      check(y);
    } catch (error) {
      findings.push(`${label}: ${error.message}`);
    }
  }
  expect(findings).toEqual([]);
}
