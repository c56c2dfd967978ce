// Runs an OKL kernel on the CPU through the default backend, which must be the one named.
import assert from 'node:assert/strict';
import { createDevice } from '@warpline/occa';

const device = await createDevice({ mode: 'Serial' });
assert.equal(device.backend.name, process.argv[2]);
const square = await device.buildKernel({
  source: `@kernel void square(const int n, double *x) {
    for (int i = 0; i < n; ++i; @tile(16, @outer, @inner)) x[i] *= x[i];
  }`,
});
const data = Float64Array.from({ length: 100 }, Math.random);
const x = device.from(data);
await square.runAsync(x.length, x);
assert.deepEqual(
  await x.read(),
  data.map((value) => value * value),
);
console.log(`ran an OKL kernel through ${device.backend.name}`);
