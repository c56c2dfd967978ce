// Vectors that span as much as cuBLAS is given, and more than 32 bits can count.
import { assertClose } from '@warpline/testkit';
import { describe, expect, test } from 'vitest';
import { plant, useLargeArrays, valueAt } from './large-arrays.ts';
import { BLAS_TYPES, describeCublas, TOLERANCES } from './support.ts';

const SPAN = 2 ** 30;
const VECTORS = BLAS_TYPES.flatMap((dtype) =>
  [
    { n: SPAN, inc: 1 },
    { n: SPAN / 4, inc: 4 },
    { n: 2 * SPAN + 5, inc: 1 },
    { n: 2049, inc: SPAN / 1024 + 1 },
    { n: 2, inc: 2 * SPAN + 1 },
    { n: 1, inc: 1024 * SPAN },
    ...(dtype === 'f64'
      ? []
      : [
          { n: 4 * SPAN + 5, inc: 1 },
          { n: Math.ceil((4 * SPAN) / 3) + 5, inc: 3 },
        ]),
  ].map((size) => ({ dtype, ...size })),
);

describeCublas('large vectors', (rig) => {
  const filled = useLargeArrays(rig);

  describe.each(VECTORS)('$n $dtype, $inc apart', ({ dtype, n, inc }) => {
    const length = (n - 1) * inc + 1;
    const isWide = dtype === 'f64' || dtype === 'f32';
    const [single, pair] = [
      { n, incX: inc },
      { n, incX: inc, incY: inc },
    ];

    /** Awaited, and left on the device by a graph. */
    async function expectScalar(name, arrays, expected: number): Promise<void> {
      const options = arrays.length === 1 ? single : pair;
      using out = rig.gpu.alloc(name === 'iamax' ? 'i64' : dtype, 1);
      using graph = rig.gpu.capture(() => rig.blas[name](...arrays, { ...options, out }));
      graph.launch();
      const results = [valueAt(out, 0), await rig.blas[name](...arrays, options)];
      const relative = name === 'iamax' ? 0 : TOLERANCES[dtype];
      const isRight = results.every((value) => Math.abs(value - expected) <= relative * expected);
      expect(isRight, `${name} gave ${results.join(' and ')}, not ${expected}`).toBe(true);
    }

    test('reductions count every value, and find the last', async () => {
      const small = 2 ** -12;
      const x = filled(dtype, length, small);
      if (n > 1000) {
        await expectScalar('nrm2', [x], small * Math.sqrt(n));
        await expectScalar('dot', [x, x], n * small ** 2);
        if (isWide) await expectScalar('asum', [x], n * small);
      }
      if (isWide) await expectScalar('iamax', [x], 0);

      x.fill(0);
      const first = n > 1 ? 3 : 0;
      plant(x, 0, first);
      plant(x, length - 1, -4);
      if (inc > 1 && n > 1) plant(x, length - 2, Number.NaN);
      await expectScalar('nrm2', [x], Math.hypot(first, 4));
      await expectScalar('dot', [x, x], first ** 2 + 16);
      if (isWide) await expectScalar('asum', [x], first + 4);
      if (isWide) await expectScalar('iamax', [x], n - 1);
    });

    test('axpy and scal change each value once', () => {
      const [x, y] = [filled(dtype, length, 1), filled(dtype, length + 1, 2)];
      plant(x, length - 1, 5);
      using alpha = rig.gpu.from([-2], { dtype: dtype === 'f64' ? dtype : 'f32' });
      rig.blas.axpy(3, x, y, pair);
      rig.blas.scal(alpha, y, single);
      const step = Math.max(1, Math.floor(SPAN / inc));
      const positions = [0, 1, 2, 3, 4, n / step]
        .flatMap((piece) => [-1, 0, 1].map((shift) => Math.round(piece * step) + shift))
        .filter((position) => position >= 0 && position < n);
      expect(positions.map((position) => [position, valueAt(y, position * inc)])).toEqual(
        positions.map((position) => [position, position === n - 1 ? -34 : -10]),
      );
      expect(valueAt(y, length)).toBe(2);
      if (inc > 1 && n > 1) expect(valueAt(y, length - 2)).toBe(2);
    });
  });

  test('parts of an f16 dot product may overflow f16', async () => {
    const [x, y] = [0, 1].map(() => filled('f16', 2 * SPAN + 7, 1));
    using negative = y.view(SPAN + 7);
    negative.fill(-1);
    expect(await rig.blas.dot(x, y)).toBe(7);
  });

  test.each([1e200, 1e-200])('the norm of f64 values near %d stays in range', async (unit) => {
    const x = filled('f64', SPAN + 1, 0);
    plant(x, 0, 3 * unit);
    plant(x, SPAN, 4 * unit);
    assertClose([await rig.blas.nrm2(x)], [5 * unit], { relative: TOLERANCES.f64 });
  });

  test('iamax takes the first of equal magnitudes, into i32 too', () => {
    const x = filled('f32', SPAN + 9, 1);
    for (const index of [SPAN - 1, SPAN, SPAN + 8]) plant(x, index, -2);
    using out = rig.gpu.from(Int32Array.of(7, 7));
    using first = out.view(0, 1);
    rig.blas.iamax(x, { out: first });
    expect([...out.readSync()]).toEqual([SPAN - 1, 7]);
  });
});
