// The calls as a simple device would run them, with sums in f32, for testing the checker. It finds
// elements from the options alone, as the manual describes, and so tests the generator's grids too.
import { convert } from '@warpline/cuda';
import { addressingOf } from '../reference.ts';
import type { Arena } from './arena.ts';

const roundingFor = (dtype: string) => (dtype === 'f64' ? Number : Math.fround);

function runVectors(arena: Arena): number | undefined {
  const { method, args, options, arrays, returns } = arena.call;
  const { incX = 1, incY = 1, n = Math.ceil(arrays.x.length / incX) } = options;
  const { dtype } = arrays.x;
  const round = roundingFor(dtype);
  const [x, y] = [arena.elements('x'), arena.elements(args.at(-1))];
  if (method === 'axpy' || method === 'scal') {
    const alpha = round(arrays.alpha ? arena.elements('alpha').get(0) : args[0]);
    for (let i = 0; i < n; i++) {
      const product = round(alpha * x.get(i * incX));
      if (method === 'scal') x.set(i * incX, product);
      else if (alpha !== 0) y.set(i * incY, round(product + y.get(i * incY)));
    }
    return undefined;
  }
  const values = Array.from({ length: n }, (_, i) => x.get(i * incX));
  const sum = (term) => values.reduce((total, value, i) => round(total + round(term(value, i))), 0);
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const unit = largest > 0 && largest < Infinity ? 2 ** Math.floor(Math.log2(largest)) : 1;
  const result = {
    dot: () => sum((value, i) => value * y.get(i * incY)),
    asum: () => sum(Math.abs),
    nrm2: () => {
      // In blocks, as one f32 sum of so many squares would stray further than a GPU's does.
      const blocks = new Float64Array(Math.ceil(n / 512));
      for (const [i, value] of values.entries()) {
        blocks[i >> 9] = round(blocks[i >> 9] + round((value / unit) ** 2));
      }
      return round(unit * Math.sqrt(blocks.reduce((total, block) => round(total + block), 0)));
    },
    iamax: () => values.findIndex((value) => Math.abs(value) === largest),
  }[method]();
  if (!returns) return void arena.elements('out').set(0, result);
  return method === 'iamax' ? result : convert(convert([result], dtype), 'f64', { from: dtype })[0];
}

function addressingFor({ method, options }: Arena['call']) {
  if (method !== 'gemv') return { ...options, ...addressingOf(options) };
  const { transpose, incX = 1, incY = 1 } = options;
  const [m, k] = transpose ? [options.n, options.m] : [options.m, options.n];
  const { a } = addressingOf({ ...options, m, k, n: 1, transposeA: transpose });
  return { m, n: 1, k, a, b: { at: (_, row) => row * incX }, c: { at: (_, row) => row * incY } };
}

function runProduct(arena: Arena): undefined {
  const { options, arrays, arrayOptions } = arena.call;
  const { m, n, k, batchCount = 1, ...places } = addressingFor(arena.call);
  const round = roundingFor(arrays.a.dtype);
  const [a, b, c] = ['a', 'b', 'c'].map((name) => arena.elements(name));
  const addend = arena.elements(arrayOptions.addend ?? 'c');
  const bias = arrays.bias && arena.elements('bias');
  const scale = (name) => (arrays[name] ? arena.elements(name).get(0) : 1);
  const alpha = round(options.alpha ?? 1);
  const factor = round(round(alpha * scale('scaleA')) * scale('scaleB'));
  const beta = round(options.beta ?? (arrayOptions.addend ? 1 : 0));
  const resultScale = scale('scaleC');
  let amax = 0;
  for (let at = 0; at < batchCount * m * n; at++) {
    const [batch, row, column] = [Math.floor(at / (m * n)), Math.floor(at / n) % m, at % n];
    const [left, right] = [places.a.at(batch, row, 0), places.b.at(batch, 0, column)];
    const leftStep = places.a.at(batch, row, 1) - left;
    const rightStep = places.b.at(batch, 1, column) - right;
    let value = 0;
    for (let term = 0; alpha !== 0 && term < k; term++) {
      value = round(value + round(a.get(left + term * leftStep) * b.get(right + term * rightStep)));
    }
    const index = places.c.at(batch, row, column);
    value = round(factor * value);
    if (beta !== 0) value = round(value + round(beta * addend.get(index)));
    if (bias) value = round(value + bias.get(options.layout === 'column-major' ? row : column));
    if (options.activation === 'relu' && value < 0) value = 0;
    if (options.activation === 'geluTanh') {
      value = round(value / (1 + Math.exp(-1.5957691216 * value * (1 + 0.044715 * value ** 2))));
    }
    amax = Math.max(amax, Math.abs(value));
    c.set(index, round(value * resultScale));
  }
  if (arrays.amax) arena.elements('amax').set(0, amax);
}

/** Runs the arena's call in it, and gives the number that the call returns, if any. */
export function runModel(arena: Arena): number | undefined {
  return 'c' in arena.call.arrays ? runProduct(arena) : runVectors(arena);
}
