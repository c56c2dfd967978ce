// gemv, gemm and matmul in fp64, from their definitions.
import { Dice } from '@warpline/testkit/fuzz';
import type { Arena } from './arena.ts';
import {
  acceptsFor,
  asScalar,
  type Expected,
  mismatch,
  roundingError,
  stepError,
} from './bounds.ts';
import { countOf, forEachElement, indexIn } from './call.ts';
import { BYTES, type Format, isFp8 } from './formats.ts';

/** A product of more terms than this has only a sample of its elements worked out. */
export const MOST_TERMS = 1_500_000;

/** The steepest slope of GELU, and the error of the GPU's tanh as a share of GELU's argument. */
const [GELU_SLOPE, GELU_ERROR] = [1.13, 2 ** -10];

const geluTanh = (x: number): number =>
  0.5 * x * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x * x * x)));

function decoded(arena: Arena, name: string): Float64Array {
  const { get } = arena.elements(name);
  const values = new Float64Array(arena.call.arrays[name].length);
  for (let index = 0; index < values.length; index++) values[index] = get(index);
  return values;
}

const scaleOf = (arena: Arena, name: string): number =>
  name in arena.call.arrays ? arena.elements(name).get(0) : 1;

/** The error of a sum, as a share of the sum of its terms' magnitudes. */
function sumError({ call: { arrays, options } }: Arena): number {
  const dtype = arrays.a.dtype as Format;
  const k = arrays.a.sizes[2];
  // Whole numbers add up exactly, but each part of a split sum can be scaled by itself.
  if (arrays.a.values === 'whole') return Math.min(k, 64) * stepError(dtype);
  // Tensor cores truncate fp8 sums to a 13-bit fraction, and TF32 inputs to a 10-bit one.
  if (isFp8(dtype)) return (k + 8) * 2 ** -13;
  return k * stepError(dtype) + (options.tf32 ? 2 ** -9 : 0);
}

/** Gives an element of the result before `scaleC`. Every call fills in the same object. */
function referenceFor(before: Arena): (batch: number, row: number, column: number) => Expected {
  const { arrays, options, arrayOptions } = before.call;
  const dtype = arrays.a.dtype as Format;
  const alpha = asScalar(dtype, (options.alpha ?? 1) as number);
  const factor = alpha * scaleOf(before, 'scaleA') * scaleOf(before, 'scaleB');
  const beta = asScalar(dtype, (options.beta ?? (arrayOptions.addend ? 1 : 0)) as number);
  const [a, b] = [decoded(before, 'a'), decoded(before, 'b')];
  const addend = before.elements(arrayOptions.addend ?? 'c');
  const bias = arrays.bias && before.elements('bias');
  const k = alpha === 0 ? 0 : arrays.a.sizes[2];
  const [aStep, bStep] = [arrays.a.steps[2], arrays.b.steps[1]];
  const [ofSum, ofStep] = [sumError(before), stepError(dtype)];
  // cuBLASLt may store a 16-bit result, and then run the epilogue over it as a second kernel.
  const isStoredTwice = (bias || options.activation) && BYTES[arrays.c.dtype] === 2 && k > 0;
  const ofStore = isStoredTwice ? roundingError(arrays.c.dtype as Format) : 0;
  const expected = { value: 0, error: 0 };
  return (batch, row, column) => {
    let [sum, magnitudes] = [0, 0];
    let left = indexIn(arrays.a, batch, row, 0);
    let right = indexIn(arrays.b, batch, 0, column);
    for (let term = 0; term < k; term++, left += aStep, right += bStep) {
      const product = a[left] * b[right];
      sum += product;
      magnitudes += Math.abs(product);
    }
    const added = beta === 0 ? 0 : beta * addend.get(indexIn(arrays.c, batch, row, column));
    const shift = bias ? bias.get(indexIn(arrays.bias, batch, row, column)) : 0;
    const value = factor * sum + added + shift;
    const parts = Math.abs(factor * sum) + Math.abs(added) + Math.abs(shift);
    const summing = ofSum * Math.abs(factor) * magnitudes;
    const error = summing + (4 * ofStep + ofStore) * (parts + summing);
    const isGelu = options.activation === 'geluTanh';
    expected.value = isGelu ? geluTanh(value) : options.activation ? Math.max(value, 0) : value;
    expected.error = isGelu ? GELU_SLOPE * error + GELU_ERROR * Math.abs(value) : error;
    return expected;
  };
}

/** Describes the first wrong value, and counts the others. */
export function checkProduct(before: Arena, after: Arena): string | undefined {
  const { arrays, seed } = before.call;
  const { a, c } = arrays;
  const reference = referenceFor(before);
  const accepts = acceptsFor(c.dtype as Format);
  const scale = scaleOf(before, 'scaleC');
  const { get } = after.elements('c');
  const amax = { value: 0, error: 0 };
  let [first, wrong, checked] = ['', 0, 0];
  const check = (index: number, batch: number, row: number, column: number): void => {
    const expected = reference(batch, row, column);
    amax.value = Math.max(amax.value, Math.abs(expected.value));
    amax.error = Math.max(amax.error, expected.error);
    expected.value *= scale;
    expected.error *= Math.abs(scale);
    checked++;
    if (accepts(get(index), expected) || wrong++ > 0) return;
    const where = `c[${index}] (matrix ${batch}, row ${row}, column ${column})`;
    first = `${mismatch(where, get(index), expected)}; it was ${before.elements('c').get(index)}`;
  };

  const terms = countOf(c) * a.sizes[2];
  if (terms <= MOST_TERMS || arrays.amax) forEachElement(c, check);
  else {
    // Beside the sample: the last row and column, where tiles end, and whatever looks unwritten.
    const dice = new Dice(seed);
    const odds = Math.ceil(terms / MOST_TERMS);
    const old = before.elements('c');
    forEachElement(c, (index, batch, row, column) => {
      const isEdge = row === c.sizes[1] - 1 || column === c.sizes[2] - 1;
      const isSuspect = Number.isNaN(get(index)) && Number.isNaN(old.get(index));
      if (isEdge || isSuspect || dice.oneIn(odds)) check(index, batch, row, column);
    });
  }
  if (wrong > 0) return `${first}. ${wrong} of ${checked} checked elements are wrong`;
  const actual = scaleOf(after, 'amax');
  return arrays.amax && !acceptsFor('f32')(actual, amax)
    ? mismatch('amax', actual, amax)
    : undefined;
}
