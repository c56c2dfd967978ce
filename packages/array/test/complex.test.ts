// The functions of complex numbers on their cuts and at the ends of their range, against NumPy.
import { execFileSync } from 'node:child_process';
import { type Arrays, createArrays } from '@warpline/array';
import { pythonPath } from '@warpline/testkit';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { afterAll, beforeAll, expect, test } from 'vitest';

const FUNCTIONS =
  'sqrt exp log log2 log10 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh'.split(' ');

/** Each of the named functions of the c128 numbers on standard input, as bytes. */
const REFERENCE = `
import sys, numpy as np
np.seterr(all='ignore')
z = np.frombuffer(sys.stdin.buffer.read(), 'c16')
for name in sys.argv[1:]: sys.stdout.buffer.write(getattr(np, name)(z).tobytes())`;

describeWith('Complex functions', [needs.compiler, needs.numpy], () => {
  let np: Arrays;
  beforeAll(async () => {
    np = await createArrays({ device: 'cpu' });
  });
  afterAll(() => np.dispose());

  test('a number beside a 16-bit part is rounded to that type first', async () => {
    const z = np.complex(np.asarray([1], { dtype: 'f16' }), 2049.5);
    expect([z.dtype, await z.item()]).toEqual(['c64', { re: 1, im: 2050 }]);
  });

  test.each(['c64', 'c128'] as const)('each part in %s is within 8 eps', async (type) => {
    const { eps, max, smallestSubnormal, dtype } = np.finfo(type);
    const held = dtype === 'f32' ? Math.fround : Number;
    const sizes = [
      0,
      3 * smallestSubnormal,
      1e-30,
      1e-9,
      0.1,
      0.5,
      0.999,
      1,
      1.001,
      2.5,
      25,
      89,
      710,
      1e10,
      max,
      Infinity,
    ];
    const parts = [...sizes.flatMap((size) => [held(size), -held(size)]), NaN];
    const points = parts.flatMap((re) => parts.map((im) => ({ re, im })));
    const input = Float64Array.from(points.flatMap(({ re, im }) => [re, im]));
    const output = execFileSync(pythonPath, ['-c', REFERENCE, ...FUNCTIONS], { input });
    const reference = new Float64Array(Uint8Array.from(output).buffer);
    const z = np.asarray(points, { dtype: type });
    const results = FUNCTIONS.map((name) => np[name](z));
    await np.evaluate(results);

    const findings = [];
    for (const [which, name] of FUNCTIONS.entries()) {
      for (const [at, got] of (await results[which].read()).entries()) {
        const { re, im } = points[at >> 1];
        // The standard has π/2 here, and NumPy has NaN on some systems.
        const isRightAngle = name === 'acosh' && re === 0 && Number.isNaN(im) && at % 2 === 1;
        const wanted = held(isRightAngle ? Math.PI / 2 : reference[which * input.length + at]);
        // The standard leaves some signs open where a part is infinite or NaN.
        const isSignOpen =
          !(Number.isFinite(re) && Number.isFinite(im)) &&
          (/^(exp|sin|cos|tan)/.test(name) ||
            (name.startsWith('asin') && [re, im].includes(NaN))) &&
          (wanted === 0 || !Number.isFinite(wanted));
        const isClose =
          got !== wanted &&
          Number.isFinite(wanted) &&
          Math.abs(got - wanted) <= 8 * (eps * Math.abs(wanted) + smallestSubnormal);
        if (Object.is(got, wanted) || isClose || (isSignOpen && got === -wanted)) continue;
        findings.push(`${name}(${re}, ${im}) has ${got} in part ${at % 2}, not ${wanted}`);
      }
    }
    expect(findings).toEqual([]);
  });

  test('arithmetic neither overflows on the way nor loses small values', async () => {
    const huge = Number.MAX_VALUE;
    const z = (re: number, im: number) => np.asarray({ re, im });
    const cases = [
      [np.divide(z(huge, huge), z(huge, -huge)), 0, 1],
      [np.divide(z(25e-324, 25e-324), z(15e-324, 10e-324)), 25 / 13, 5 / 13],
      [np.divide(z(1, -1), 0), Infinity, -Infinity],
      [np.sign(z(huge, -huge)), Math.SQRT1_2, -Math.SQRT1_2],
      [np.sign(z(-0, 0)), 0, 0],
      [np.expm1(z(1e-20, 1e-10)), 5e-21, 1e-10],
      [np.expm1(z(-Infinity, NaN)), -1, 0],
      [np.expm1(z(Infinity, 0)), Infinity, 0],
      [np.log1p(z(1e-20, 1e-10)), 1.5e-20, 1e-10],
      [np.log1p(z(-1, 0)), -Infinity, 0],
      [np.pow(z(1, 1), 10), 0, 32],
      [np.pow(z(1, 1), z(-4, 0)), -0.25, 0],
      [np.pow(z(0, 1), z(0, 1)), Math.exp(-Math.PI / 2), 0],
      [np.pow(z(NaN, 0), z(0, 0)), 1, 0],
      [np.pow(z(0, 0), z(0.5, 3)), 0, 0],
      [np.round(z(2.5, -3.5)), 2, -4],
    ] as const;
    await np.evaluate(cases.map(([array]) => array));
    for (const [at, [array, ...wanted]] of cases.entries()) {
      for (const [part, got] of (await array.read()).entries()) {
        const error = got === wanted[part] ? 0 : Math.abs(got / wanted[part] - 1);
        expect(error, `case ${at} gives ${got}`).toBeLessThan(1e-15);
      }
    }
  });

  test('an angle in degrees is rounded to f16 once', async () => {
    expect(await np.angle(np.asarray(-3, { dtype: 'f16' }), { deg: true }).item()).toBe(180);
  });
});
