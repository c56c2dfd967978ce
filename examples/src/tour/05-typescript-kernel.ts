// A kernel in TypeScript. `simulate` runs it on TypedArrays, with no GPU and no compiler.
import assert from 'node:assert/strict';
import { defineKernel, KernelError } from '@warpline/kernel';
import { check, randomFloats } from './check.ts';

// Each thread runs the function once. Threads come in whole blocks, so some lie past the end.
const saxpy = defineKernel(
  { a: 'f32', x: 'f32*', y: 'f32*' },
  ({ a, x, y }, thread) => {
    const i = thread.index.x;
    if (i < y.length) y[i] += a * x[i];
  },
  { name: 'saxpy' },
);

const [x, y] = [randomFloats(1000), randomFloats(1000)];
const expected = y.map((value, i) => value + 2 * x[i]);
saxpy.simulate({ threads: y.length }, 2, x, y);
check('Simulated', y, expected);

// Indices are checked, here and on the GPU. This `x` is one element short.
assert.throws(
  () => saxpy.simulate({ threads: y.length }, 2, x.subarray(1), y),
  (error) => {
    console.log(`${error}`);
    return error instanceof KernelError && error.index === 999;
  },
);
