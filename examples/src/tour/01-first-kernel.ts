// A kernel in OKL runs on the fastest device that this machine has, with or without a GPU.
import { createDevice } from '@warpline/occa';
import { check, randomFloats } from './check.ts';

using device = await createDevice({ mode: 'auto' });
console.log(device.selection.reason);

// `@tile` splits the loop into groups of 256 iterations, which may all run at once.
using square = await device.buildKernel({
  source: `@kernel void square(const int n, float *x) {
    for (int i = 0; i < n; ++i; @tile(256, @outer, @inner)) x[i] *= x[i];
  }`,
});

const data = randomFloats(1000);
using x = device.from(data);
square.run(x.length, x);
check(
  'Squares',
  await x.read(),
  data.map((value) => value * value),
);
