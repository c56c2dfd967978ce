// Every scalar operation and cast, on the awkward values of every type, against JavaScript.
import { bytesPerElement, convert, type DType, dtypes } from '@warpline/core';
import * as fusion from '@warpline/fusion';
import { expect } from 'vitest';
import type { Buffers, Runner } from './runners/runner.ts';

type Scalar = number | bigint;

const FLOATS = [
  0,
  1,
  -1,
  0.5,
  1.5,
  2.5,
  -2.5,
  0.1,
  3,
  -7,
  127.5,
  200,
  464,
  1e6,
  65519,
  65520,
  2 ** 31,
  -(2 ** 63),
  2 ** 64,
  2 ** 127,
  1e300,
  2 ** -10,
  2 ** -25,
  3 * 2 ** -25,
  2 ** -149,
  5e-324,
  1 + 2 ** -11 + 2 ** -40,
  1 + 2 ** -8 + 2 ** -40,
  Infinity,
  -Infinity,
  NaN,
];
const INTEGERS = [
  0n,
  1n,
  -1n,
  2n,
  7n,
  -7n,
  8n,
  16n,
  31n,
  32n,
  63n,
  64n,
  127n,
  128n,
  255n,
  2049n,
  32768n,
  2n ** 24n + 2n ** 16n + 1n,
  2n ** 31n,
  2n ** 31n - 1n,
  2n ** 62n + 2n ** 54n + 1n,
  -(2n ** 62n + 2n ** 54n + 1n),
  2n ** 63n,
];

const isFloat = (dtype: DType): boolean => fusion.kindOf(dtype) === 'float';

function decode(bytes: Uint8Array, dtype: DType): Scalar[] {
  const Host = convert([], dtype).constructor;
  const elements = new Host(bytes.buffer);
  return isFloat(dtype)
    ? [...convert(elements, 'f64', { from: dtype })]
    : Array.from(elements, BigInt);
}

const encode = (values: Scalar[], dtype: DType): Uint8Array =>
  new Uint8Array(convert(values, dtype).buffer);

function castTo(dtype: DType, x: Scalar): Scalar {
  if (isFloat(dtype)) return decode(encode([x], dtype), dtype)[0];
  if (dtype === 'bool') return BigInt(Number(x) !== 0);
  const wrap = dtype.startsWith('i') ? BigInt.asIntN : BigInt.asUintN;
  if (typeof x === 'bigint') return wrap(8 * bytesPerElement(dtype), x);
  const [least, greatest] = fusion.rangeOf(dtype);
  return BigInt(Number.isNaN(x) ? 0 : x < least ? least : x > greatest ? greatest : Math.trunc(x));
}

/** By Simpson's rule over the tail, which is good to 1e-13 of the value. */
function erfc(x: number): number {
  if (x < 0) return 2 - erfc(-x);
  if (!(x < 28)) return Number.isNaN(x) ? x : 0;
  const [count, h] = [40_000, 7 / (1 + x) / 10_000];
  let total = 0;
  for (let k = count; k >= 0; k--)
    total += (k === 0 ? 1 : k % 2 ? 4 : 2) * Math.exp(-k * h * (2 * x + k * h));
  return ((total * h) / 3) * (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x);
}

const whole = (round) => (a) => (typeof a === 'bigint' ? a : round(a));
const unlessByZero = (f) => (a, b, dtype) => (b === 0n ? 0n : f(a, b, dtype));

const widthOf = (dtype: DType): bigint => BigInt(8 * bytesPerElement(dtype));
const hasSignBit = (a): boolean => a < 0 || Object.is(a, -0);
const shiftCount = (count, dtype) => (count < 0 || count > widthOf(dtype) ? widthOf(dtype) : count);

function modulo(a, b) {
  const rest = a % b;
  if (rest === 0) return b < 0 ? -0 : 0;
  return rest && rest < 0 !== b < 0 ? rest + b : rest;
}

/** The quotient that goes with `modulo`. Past 2²² f32 has no digit to spare, so its own steps decide. */
function floorDivide(a, b, dtype) {
  if (typeof a === 'bigint') return (a - modulo(a, b)) / b;
  if (b === 0) return a / b;
  const held = dtype === 'f64' ? Number : Math.fround;
  const near = held(held(held(a - (a % b)) / b) - Number(a % b !== 0 && a < 0 !== b < 0));
  return near - Math.floor(near) > 0.5 ? Math.ceil(near) : Math.floor(near);
}

function integerPow(a, b, dtype) {
  const bits = [...BigInt.asUintN(widthOf(dtype) === 64n ? 64 : 32, b).toString(2)];
  return bits.reduce((power, bit) => BigInt.asUintN(64, power ** 2n * a ** BigInt(bit)), 1n);
}

function nextafter(a, b, dtype) {
  if (a === b || Number.isNaN(a) || Number.isNaN(b)) return Number.isNaN(a) ? a : b;
  const isDouble = dtype === 'f64';
  if (a === 0) return Math.sign(b) * (isDouble ? 5e-324 : 2 ** -149);
  const value = (isDouble ? Float64Array : Float32Array).of(a);
  const step = a < b === a > 0 ? 1 : -1;
  if (isDouble) new BigInt64Array(value.buffer)[0] += BigInt(step);
  else new Int32Array(value.buffer)[0] += step;
  return value[0];
}

/** Philox4x32-10, on words of 32 bits. */
export function philox(counter: bigint[], key: bigint[]): bigint[] {
  let [a, b, c, d] = counter;
  for (let round = 0n; round < 10n; round++) {
    const [first, second] = [0xd2511f53n * a, 0xcd9e8d57n * c];
    [a, b, c, d] = [
      (second >> 32n) ^ b ^ (key[0] + round * 0x9e3779b9n),
      second,
      (first >> 32n) ^ d ^ (key[1] + round * 0xbb67ae85n),
      first,
    ].map((word) => BigInt.asUintN(32, word));
  }
  return [a, b, c, d];
}

function philoxHalf(first: number) {
  const wordsOf = (x: bigint) => [BigInt.asUintN(32, x), x >> 32n];
  return (key, low, high) => {
    const block = philox([low, high].flatMap(wordsOf), wordsOf(key));
    return block[first] | (block[first + 1] << 32n);
  };
}

const EXACT = {
  philoxLow: philoxHalf(0),
  philoxHigh: philoxHalf(2),
  halve: (a) => a / 2n,
  isOdd: (a) => a % 2n,
  multiplyHigh: (a, b, dtype) => (a * b) >> widthOf(dtype),
  floorDivide: unlessByZero(floorDivide),
  modulo: unlessByZero(modulo),
  integerPow,
  nextafter,
  sign: (a) => (typeof a === 'bigint' ? BigInt(Math.sign(Number(a))) : Math.sign(a)),
  signbit: (a) => BigInt(hasSignBit(a)),
  copysign: (a, b) => (hasSignBit(b) ? -Math.abs(a) : Math.abs(a)),
  trunc: whole(Math.trunc),
  bitwiseAnd: (a, b) => a & b,
  bitwiseOr: (a, b) => a | b,
  bitwiseXor: (a, b) => a ^ b,
  bitwiseNot: (a, _, dtype) => (dtype === 'bool' ? 1n - a : ~a),
  shiftLeft: (a, b, dtype) => a << shiftCount(b, dtype),
  shiftRight: (a, b, dtype) => a >> shiftCount(b, dtype),
  add: (a, b) => a + b,
  subtract: (a, b) => a - b,
  multiply: (a, b) => a * b,
  divide: unlessByZero((a, b) => a / b),
  remainder: unlessByZero((a, b) => a % b),
  min: (a, b) => (Number.isNaN(a) || a < b ? a : b),
  max: (a, b) => (Number.isNaN(a) || a > b ? a : b),
  negate: (a) => -a,
  abs: (a) => (a < 0 ? -a : a),
  ceil: whole(Math.ceil),
  floor: whole(Math.floor),
  round: whole((a) => (Math.abs(a % 1) === 0.5 ? 2 * Math.round(a / 2) : Math.round(a))),
  sqrt: Math.sqrt,
  equal: (a, b) => BigInt(a === b),
  notEqual: (a, b) => BigInt(a !== b),
  greater: (a, b) => BigInt(a > b),
  greaterOrEqual: (a, b) => BigInt(a >= b),
  less: (a, b) => BigInt(a < b),
  lessOrEqual: (a, b) => BigInt(a <= b),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  not: (a) => 1n - a,
  select: (condition, a, b) => (condition ? a : b),
};

const APPROXIMATE = {
  ...Object.fromEntries(
    `exp expm1 log log1p log2 log10 cbrt hypot sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh`
      .split(' ')
      .map((name) => [name, Math[name]]),
  ),
  exp2: (a) => 2 ** a,
  pow: (a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b),
  rsqrt: (a) => 1 / Math.sqrt(a),
  erf: (a) =>
    Math.abs(a) < 0.01
      ? (2 / Math.sqrt(Math.PI)) * a * (1 - a ** 2 / 3 + a ** 4 / 10)
      : 1 - erfc(a),
  erfc,
};

/** A few units in the last place, and the least subnormal. */
const TOLERANCES = { f32: [1e-6, 2 ** -148], f64: [1e-12, 1e-323], f16: [2 ** -10, 2 ** -24] };

interface Check {
  readonly title: string;
  readonly node: fusion.Node;
  readonly expected: (a: Scalar, b: Scalar) => Scalar;
  readonly isApproximate?: boolean;
}

/** Its error is absolute, so 16 is added. The operands are limited to its domain. */
function boxMullerCheck(x: fusion.Node, y: fusion.Node): Check {
  const { apply } = fusion;
  const [wideX, wideY] = [x, y].map((each) => fusion.cast(each, fusion.registerType(x.dtype)));
  const u = apply('min', apply('max', wideX, 2 ** -33), 1);
  const turns = apply('min', apply('max', wideY, -0.5), 0.5);
  const within = (value, least, greatest) => Math.min(Math.max(value, least), greatest);
  return {
    title: 'boxMuller',
    node: apply('add', apply('boxMuller', u, turns), 16),
    expected: (a, b) =>
      16 +
      Math.sqrt(-2 * Math.log(within(a, 2 ** -33, 1))) *
        Math.cos(2 * Math.PI * within(b, -0.5, 0.5)),
    isApproximate: true,
  };
}

function operationChecks(x: fusion.Node, y: fusion.Node): Check[] {
  return Object.entries(fusion.OPERATIONS).flatMap(([name, { arity, spellings }]) => {
    if (!spellings[fusion.kindOf(x.dtype)] || (name in APPROXIMATE && !TOLERANCES[x.dtype]))
      return [];
    const f = EXACT[name] ?? APPROXIMATE[name];
    if (name === 'select') {
      const node = fusion.apply(name, fusion.apply('less', x, y), y, x);
      return { title: name, node, expected: (a, b) => f(a < b, b, a) };
    }
    if (name === 'boxMuller') return TOLERANCES[x.dtype] ? boxMullerCheck(x, y) : [];
    const operands = [x, y, x].slice(0, arity);
    const expected = f.length < 3 ? f : (a, b) => f(a, b, arity === 3 ? a : x.dtype);
    return {
      title: name,
      node: fusion.apply(name, ...operands),
      expected,
      isApproximate: name in APPROXIMATE,
    };
  });
}

/** Runs all that applies to one type on every pair of its awkward values. */
export async function checkScalars(runner: Runner, dtype: DType): Promise<void> {
  const values = (isFloat(dtype) ? FLOATS : INTEGERS).map((value) => castTo(dtype, value));
  const count = values.length;
  const stored = (buffer: string, type: DType, strides: number[]) =>
    ({ buffer, dtype: type, shape: [count, count], strides, alignment: 16 }) as const;
  const [x, y] = [
    [1, 0],
    [0, 1],
  ].map((strides) => fusion.input(stored('in', dtype, strides)));
  const checks: Check[] = [
    ...operationChecks(x, y),
    ...dtypes.map((type) => ({
      title: `cast to ${type}`,
      node: fusion.cast(x, type),
      expected: (a) => a,
    })),
  ];
  const outputs = checks.map(({ title, node }) => ({
    node,
    stored: stored(title, node.dtype, [count, 1]),
  }));
  const buffers: Buffers = { in: encode(values, dtype) };
  for (const { title, node } of checks)
    buffers[title] = new Uint8Array(count ** 2 * bytesPerElement(node.dtype));
  const [run] = await runner([fusion.fuse(outputs)]);
  await run(buffers);

  const findings = checks.flatMap(({ title, node, expected, isApproximate }) => {
    const [relative, absolute] = isApproximate ? TOLERANCES[dtype] : [0, 0];
    const isUnary = node.operands.length < 2 && expected.length === 1;
    const unary = isUnary && values.map((a) => expected(a, a));
    const wrong = decode(buffers[title], node.dtype).flatMap((got, at) => {
      const [a, b] = [values[Math.floor(at / count)], values[at % count]];
      const wanted = castTo(node.dtype, unary ? unary[Math.floor(at / count)] : expected(a, b));
      const isClose =
        isApproximate &&
        Math.abs(got - wanted) <= absolute + relative * Math.abs(wanted) &&
        Number.isFinite(wanted);
      return got === wanted || Object.is(got, wanted) || isClose
        ? []
        : `${title} of ${a}, ${b} is ${got}, not ${wanted}`;
    });
    return wrong.slice(0, 1);
  });
  expect(findings).toEqual([]);
}

/** erf of f32 is our own approximation, so it is checked densely, in units of the last place. */
export async function checkErf(runner: Runner): Promise<void> {
  const count = 2 ** 16;
  const x = Float32Array.from({ length: count }, (_, at) =>
    at % 2 ? (9 * at) / count - 4.5 : 2 ** ((276 * at) / count - 149),
  );
  const stored = { dtype: 'f32', shape: [count], strides: [1], alignment: 16 } as const;
  const given = fusion.input({ ...stored, buffer: 'x' });
  const exact = fusion.apply('erf', fusion.cast(given, 'f64'));
  const [run] = await runner([
    fusion.fuse([
      { node: fusion.apply('erf', given), stored: { ...stored, buffer: 'y' } },
      { node: exact, stored: { ...stored, buffer: 'exact', dtype: 'f64' } },
    ]),
  ]);
  const [y, wanted] = [new Float32Array(count), new Float64Array(count)];
  const bytesOf = ({ buffer }) => new Uint8Array(buffer);
  await run({ x: bytesOf(x), y: bytesOf(y), exact: bytesOf(wanted) });
  const ulp = (value) => 2 ** Math.max(Math.floor(Math.log2(Math.abs(value))) - 23, -149);
  const errors = wanted.map((value, at) => Math.abs(y[at] - value) / ulp(value));
  expect(errors.reduce((most, each) => Math.max(most, each))).toBeLessThan(2);
  expect(y[1]).toBe(-1);
}
