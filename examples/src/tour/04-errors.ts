// A call that does not fit the kernel throws before anything runs, with a code that programs can test.
import assert from 'node:assert/strict';
import { createDevice, WarplineError } from '@warpline/occa';
import { check, randomFloats } from './check.ts';

using device = await createDevice({ mode: 'auto' });
using clear = await device.buildKernel({
  source: `@kernel void clear(const int n, float *x) {
    for (int i = 0; i < n; ++i; @tile(256, @outer, @inner)) x[i] = 0;
  }`,
});

function codeOf(mistake: () => void): string | undefined {
  try {
    mistake();
    return undefined;
  } catch (error) {
    if (!(error instanceof WarplineError)) throw error;
    console.log(`${error.code}: ${error.message}`);
    return error.code;
  }
}

const data = randomFloats(100);
using x = device.from(data);
using integers = x.as('i32');
const gone = x.view(0);
gone.dispose();

const codes = [
  codeOf(() => clear.run(x)),
  codeOf(() => clear.run(99.5, x)),
  codeOf(() => clear.run(100, integers)),
  codeOf(() => clear.run(100, gone)),
];
assert.deepEqual(codes, ['INVALID_ARGUMENT', 'INVALID_ARGUMENT', 'INVALID_ARGUMENT', 'DISPOSED']);
check('Untouched', await x.read(), data, 0);
