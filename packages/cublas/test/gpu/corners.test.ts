// Calls that the libraries by themselves get wrong.
import { describe, expect, test } from 'vitest';
import { BLAS_TYPES, describeCublas, hasFp8 } from './support.ts';

describeCublas('cuBLAS is corrected', (rig) => {
  const filled = (dtype, length: number, value: number) => {
    const array = rig.gpu.alloc(dtype, length);
    array.fill(value);
    return array;
  };
  const valuesOf = async (array) => [...new Set(await array.read({ as: 'f64' }))];

  describe.each(['gemm', 'matmul'])('where %s', (method) => {
    test.each([
      ['bf16', 256, 1],
      ['bf16', 256, 0.5],
      ['f16', 2048, 1],
    ])('adds a %s product of %i + 1 times %d to its result', async (dtype, whole, alpha) => {
      const [m, n, k] = [64, 64, whole + 8];
      const ones = Float32Array.from({ length: m * k }, (_, at) => Number(at % k <= whole));
      using a = rig.gpu.from(ones, { dtype });
      using b = filled(dtype, k * n, 1);
      using c = filled(dtype, m * n, -alpha * whole);
      rig.blas[method](a, b, c, { m, n, k, alpha, beta: 1 });
      expect(await valuesOf(c)).toEqual([alpha]);
      rig.blas[method](a, b, c, { m, n, k, alpha: 2, beta: -2 / alpha });
      expect(await valuesOf(c)).toEqual([2 * whole]);
    });

    test.each([-0, -1e-60])('has a beta of %d', async (beta) => {
      const [m, n, k] = [52, 48, 8];
      using a = filled('f32', m * k, 1);
      using c = filled('f32', m * n, Number.NaN);
      rig.blas[method](a, a, c, { m, n, k, layout: 'column-major', transposeB: true, beta });
      expect(await valuesOf(c)).toEqual([k]);
    });
  });

  test('where amax would see a bias with no product', async ({ skip }) => {
    skip(!hasFp8(rig.gpu), 'It needs fp8');
    const [m, n, k] = [1, 16, 16];
    using a = rig.gpu.from(new Float32Array(n * k).fill(1), { dtype: 'f8e4m3' });
    using bias = filled('f16', n, -15);
    using c = rig.gpu.alloc('f8e4m3', m * n);
    using amax = rig.gpu.zeros('f32', 1);
    rig.blas.matmul(a, a, c, { m, n, k, transposeB: true, bias, amax });
    expect([await valuesOf(c), await valuesOf(amax)]).toEqual([[1], [1]]);
  });

  test.each(BLAS_TYPES)('where nrm2 of %s meets both an infinity and a NaN', async (dtype) => {
    const values = new Float64Array(10_001).with(6, -Infinity).with(9999, Number.NaN);
    using x = rig.gpu.from(values, { dtype });
    expect(await rig.blas.nrm2(x)).toBeNaN();
    expect(await rig.blas.nrm2(x, { incX: 3 })).toBeNaN();
    expect(await rig.blas.nrm2(x, { incX: 2 })).toBe(Infinity);
  });
});
