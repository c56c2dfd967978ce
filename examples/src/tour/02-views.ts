// A view is a part of an array: a kernel that is given one works on that part, with no copy.
import { createDevice } from '@warpline/occa';
import { check, randomFloats } from './check.ts';

using device = await createDevice({ mode: 'auto' });
using negate = await device.buildKernel({
  source: `@kernel void negate(const int n, float *x) {
    for (int i = 0; i < n; ++i; @tile(256, @outer, @inner)) x[i] = -x[i];
  }`,
});

const data = randomFloats(1000);
using whole = device.from(data);
using middle = whole.view(300, 400); // an offset and a length, in elements
negate.run(middle.length, middle);

const expected = data.map((value, i) => (i >= 300 && i < 700 ? -value : value));
check('Only the middle is negated', await whole.read(), expected);
