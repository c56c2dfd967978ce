// The threads of a group work together through a `@shared` array. The barriers are added for you.
import { createDevice } from '@warpline/occa';
import { check, randomFloats } from './check.ts';

const [GROUPS, WIDTH] = [40, 128];

using device = await createDevice({ mode: 'auto' });
using groupSums = await device.buildKernel({
  defines: { WIDTH },
  source: `@kernel void groupSums(const int groups, const float *x, float *sums) {
    for (int g = 0; g < groups; ++g; @outer) {
      @shared float partial[WIDTH];
      for (int t = 0; t < WIDTH; ++t; @inner) partial[t] = x[WIDTH * g + t];
      for (int alive = WIDTH / 2; alive > 0; alive /= 2)
        for (int t = 0; t < alive; ++t; @inner) partial[t] += partial[t + alive];
      sums[g] = partial[0];
    }
  }`,
});

const data = randomFloats(GROUPS * WIDTH);
using x = device.from(data);
using sums = device.alloc('f32', GROUPS);
groupSums.run(GROUPS, x, sums);

const expected = Array.from({ length: GROUPS }, (_, g) =>
  data.subarray(WIDTH * g, WIDTH * (g + 1)).reduce((sum, value) => sum + value),
);
check('Sums of groups', await sums.read(), expected, 1e-4);
