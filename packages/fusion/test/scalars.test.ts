import { dtypes } from '@warpline/core';
import { apply, constant } from '@warpline/fusion';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { buildOkl } from './runners/okl.ts';
import { hostRunner } from './runners/runner.ts';
import { checkErf, checkScalars } from './scalars.ts';

describeWith('Scalar operations in OKL', [needs.compiler], () => {
  test.each(dtypes)('on %s', (dtype) => checkScalars(hostRunner(buildOkl), dtype));
  test('erf is within 2 ulp', () => checkErf(hostRunner(buildOkl)));
});

test('an operation names the types that it does not take', () => {
  expect(() => apply('exp', constant('i32', 1))).toThrow(
    'operands of exp must be 1 of one float type, but got i32',
  );
  expect(() => apply('add', constant('f32', 1), constant('f64', 1))).toThrow('but got f32 and f64');
});
