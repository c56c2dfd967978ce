// Translates a kernel and simulates it, which needs no GPU and no compiler.
import assert from 'node:assert/strict';
import { defineKernel, KernelError } from '@warpline/kernel';

const saxpy = defineKernel({ a: 'f32', x: 'f32*', y: 'f32*' }, ({ a, x, y }, thread) => {
  const i = thread.index.x;
  if (i < y.length) y[i] += a * x[i];
});
assert.match(saxpy.source, /__global__/);

const y = Float32Array.of(10, 20, 30);
saxpy.simulate({ threads: 3 }, 2, Float32Array.of(1, 2, 3), y);
assert.deepEqual(y, Float32Array.of(12, 24, 36));
assert.throws(() => saxpy.simulate({ threads: 3 }, 2, new Float32Array(2), y), KernelError);
console.log('simulated a kernel');
