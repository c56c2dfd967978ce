import { dtypes } from '@warpline/core';
import { apply, constant } from '@warpline/fusion';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { buildOkl } from './runners/okl.ts';
import { hostRunner } from './runners/runner.ts';
import { checkErf, checkScalars, philox } from './scalars.ts';

describeWith('Scalar operations in OKL', [needs.compiler], () => {
  test.each(dtypes)('on %s', { tags: 'long' }, (dtype) =>
    checkScalars(hostRunner(buildOkl), dtype),
  );
  test('erf is within 2 ulp', () => checkErf(hostRunner(buildOkl)));
});

test('an operation names the types that it does not take', () => {
  expect(() => apply('exp', constant('i32', 1))).toThrow(
    'operands of exp must be 1 of one float type, but got i32',
  );
  expect(() => apply('add', constant('f32', 1), constant('f64', 1))).toThrow('but got f32 and f64');
});

// The known answers that Random123 publishes. The kernels are compared with this reference.
test.each([
  '00000000 00000000 00000000 00000000 00000000 00000000 6627e8d5 e169c58d bc57ac4c 9b00dbd8',
  'ffffffff ffffffff ffffffff ffffffff ffffffff ffffffff 408f276d 41c83b0e a20bc7c6 6d5451fd',
  '243f6a88 85a308d3 13198a2e 03707344 a4093822 299f31d0 d16cfe09 94fdcceb 5001e420 24126ea1',
])('the reference Philox gives %s', (line) => {
  const words = line.split(' ').map((word) => BigInt(`0x${word}`));
  expect(philox(words.slice(0, 4), words.slice(4, 6))).toEqual(words.slice(6));
});
