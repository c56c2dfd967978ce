// The vector operations in fp64, from their definitions. Each check describes the first wrong value.
import type { Arena } from './arena.ts';
import { acceptsFor, asScalar, type Expected, mismatch, stepError } from './bounds.ts';
import type { Format } from './formats.ts';

function vectorOf(arena: Arena, name: string | number): (position: number) => number {
  const { get } = arena.elements(name as string);
  const [, increment] = arena.call.arrays[name].steps;
  return (position) => get(position * increment);
}

export function checkUpdate(before: Arena, after: Arena): string | undefined {
  const { method, args, arrays } = before.call;
  const [given, xName, output = xName] = args;
  const dtype = arrays.x.dtype as Format;
  const alpha = typeof given === 'number' ? asScalar(dtype, given) : before.elements(given).get(0);
  const [x, y, result] = [
    vectorOf(before, xName),
    vectorOf(before, output),
    vectorOf(after, output),
  ];
  const accepts = acceptsFor(dtype);
  const expected = { value: 0, error: 0 };
  for (let i = 0; i < arrays.x.sizes[1]; i++) {
    const product = alpha === 0 ? 0 : alpha * x(i);
    const old = method === 'axpy' ? y(i) : 0;
    expected.value = product + old;
    expected.error = stepError(dtype) * (Math.abs(product) + Math.abs(old));
    if (!accepts(result(i), expected))
      return mismatch(`Value ${i} of ${output}`, result(i), expected);
  }
  return undefined;
}

function firstLargest(before: Arena): number {
  const x = vectorOf(before, 'x');
  let best = -1;
  for (let i = 0; i < before.call.arrays.x.sizes[1]; i++) {
    if (best < 0 || Math.abs(x(i)) > Math.abs(x(best))) best = i;
  }
  return best;
}

function expectedSum(before: Arena): Expected {
  const { method, args, arrays } = before.call;
  const { dtype, sizes, values, magnitude = 1 } = arrays.x;
  const [x, y] = [vectorOf(before, 'x'), vectorOf(before, args.at(-1) as string)];
  let [sum, magnitudes] = [0, 0];
  for (let i = 0; i < sizes[1]; i++) {
    const term = method === 'asum' ? Math.abs(x(i)) : (x(i) / magnitude) * (y(i) / magnitude);
    sum += term;
    magnitudes += Math.abs(term);
  }
  const step = stepError(dtype as Format);
  // nrm2 scales its terms, so not even whole ones add up exactly. The root halves the error.
  if (method === 'nrm2') {
    const value = magnitude * Math.sqrt(sum);
    return { value, error: (Math.min(sizes[1], 2048) / 2 + 8) * step * value };
  }
  return { value: sum, error: values === 'whole' ? 0 : sizes[1] * step * magnitudes };
}

export function checkReduction(before: Arena, after: Arena, returned: unknown): string | undefined {
  const { method, returns, arrays } = before.call;
  const actual = returns ? (returned as number) : after.elements('out').get(0);
  if (method === 'iamax') {
    const position = firstLargest(before);
    return actual === position ? undefined : `The position is ${actual}, not ${position}`;
  }
  const expected = expectedSum(before);
  const accepts = acceptsFor(arrays.x.dtype as Format);
  return accepts(actual, expected) ? undefined : mismatch('The result', actual, expected);
}
