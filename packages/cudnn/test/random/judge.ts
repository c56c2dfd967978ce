// Compares the memory after a run with the reference.
import { type Bounded, convert, packedStrides } from './bounded.ts';
import type { Output, RandomCase } from './case.ts';
import { BYTES, gather, isFloat, type Region } from './formats.ts';
import { type Memory, prepare } from './memory.ts';
import { evaluate } from './reference.ts';

export interface Verdict {
  readonly findings: string[];
  /** The elements of the outputs whose bounds are narrow enough to tell right from wrong. */
  checked: number;
  total: number;
}

const expectations = new WeakMap<RandomCase, Record<string, Bounded>>();

/** The range of each stored element. It is computed once for a case. */
export function expectedOf(testCase: RandomCase): Record<string, Bounded> {
  if (!expectations.has(testCase)) {
    const exact = evaluate(testCase, prepare(testCase).data);
    const stored = testCase.outputs.map(({ name, dtype }) => [name, convert(exact[name], dtype)]);
    expectations.set(testCase, Object.fromEntries(stored));
  }
  return expectations.get(testCase);
}

/** A bound checks little unless it is well below the element, or below its typical neighbour. */
function countChecked({ values, errors }: Bounded, { dtype }: Output): number {
  const step = Math.ceil(values.length / 101);
  const sample = [];
  for (let at = 0; at < values.length; at += step)
    if (values[at] !== 0 && Number.isFinite(values[at])) sample.push(Math.abs(values[at]));
  const typical = sample.sort((a, b) => a - b)[sample.length >> 1] ?? 0;
  const floor = isFloat(dtype) ? Math.max(typical, 1e-4) : typical;
  let checked = 0;
  for (let at = 0; at < values.length; at++)
    if (errors[at] === 0 || errors[at] < Math.max(Math.abs(values[at]), floor) / 4) checked++;
  return checked;
}

function compareElements(output: Output, actual: Float64Array, expected: Bounded): string[] {
  const { values, errors } = expected;
  const examples: number[] = [];
  let wrong = 0;
  let ordinary = 0;
  for (let at = 0; at < values.length; at++) {
    const got = actual[at];
    const value = values[at];
    if (errors[at] === Infinity || got === value || Math.abs(got - value) <= errors[at]) continue;
    if (Number.isNaN(got) && Number.isNaN(value)) continue;
    wrong++;
    const isOrdinary = Number.isFinite(got) && Number.isFinite(value);
    if (isOrdinary) ordinary++;
    if (wrong <= 3 || (isOrdinary && ordinary === 1)) examples.push(at);
  }
  if (wrong === 0) return [];
  const strides = packedStrides(output.shape);
  const shown = examples.map((at) => {
    const index = output.shape.map((size, axis) => Math.floor(at / strides[axis]) % size);
    const bound = errors[at].toPrecision(3);
    return `at [${index.join(', ')}] expected ${values[at]} ± ${bound}, actual ${actual[at]}`;
  });
  const kind = ordinary === 0 ? 'special values only' : `${ordinary} of them finite on both sides`;
  return [`${output.name}: ${wrong} of ${values.length} wrong (${kind}); ${shown.join('; ')}`];
}

/** Finds changed bytes other than those of the elements at `written`. */
function compareBytes(name: string, before: Region, after: Region, size: number, written?) {
  const { bytes, byteOffset } = before;
  const rest = written ? new Uint8Array(after.bytes) : after.bytes;
  for (let at = 0; at < (written?.length ?? 0); at++) {
    const start = byteOffset + written[at] * size;
    for (let byte = start; byte < start + size; byte++) rest[byte] = bytes[byte];
  }
  if (Buffer.compare(rest, bytes) === 0) return [];
  const first = bytes.findIndex((byte, at) => byte !== rest[at]) - byteOffset;
  const changed = bytes.reduce((total, byte, at) => total + Number(byte !== rest[at]), 0);
  const what = written
    ? 'written in a guard band or gap'
    : 'changed in an input or its guard bands';
  return [`${name}: ${changed} bytes ${what}, the first at byte ${first} of the array`];
}

function compareInference(testCase: RandomCase, { name, dtype, shape }: Output): string[] {
  try {
    const inferred = testCase.graph().tensors[name];
    if (inferred.dtype === dtype && `${inferred.shape}` === `${shape}`) return [];
    return [`${name}: inferred as ${inferred}, not ${dtype}[${shape.join(', ')}]`];
  } catch {
    return [];
  }
}

export function judge(testCase: RandomCase, after: Memory): Verdict {
  const { tensors, memory } = prepare(testCase);
  const expected = expectedOf(testCase);
  const verdict: Verdict = { findings: [], checked: 0, total: 0 };
  for (const output of testCase.outputs) {
    const { name, dtype } = output;
    const { offsets } = tensors[name];
    verdict.findings.push(
      ...compareInference(testCase, output),
      ...compareElements(output, gather(dtype, after[name], offsets), expected[name]),
      ...compareBytes(name, memory[name], after[name], BYTES[dtype], offsets),
    );
    verdict.checked += countChecked(expected[name], output);
    verdict.total += offsets.length;
  }
  for (const { name, dtype } of testCase.inputs) {
    if (testCase.outputs.some(({ inPlaceOf }) => inPlaceOf === name)) continue;
    verdict.findings.push(...compareBytes(name, memory[name], after[name], BYTES[dtype]));
  }
  return verdict;
}
