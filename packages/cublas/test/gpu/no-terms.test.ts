// Products in which alpha or k is 0. All but the multiplication must still be done.
import { describe, expect, test } from 'vitest';
import { referenceGemm } from '../reference.ts';
import {
  BLAS_TYPES,
  describeCublas,
  expectValues,
  largestMagnitude,
  matrices,
  sample,
  TOLERANCES,
} from './support.ts';

const TYPE_PAIRS = [...BLAS_TYPES.map((dtype) => [dtype, dtype]), ['f16', 'f32'], ['bf16', 'f32']];
const ALIGNED = { m: 48, n: 80, k: 112 };
const FORMS = [
  { ...ALIGNED, alpha: 0 },
  { m: 37, n: 53, k: 71, ldc: 59, batchCount: 3, layout: 'column-major', alpha: -0 },
  { ...ALIGNED, k: 0, alpha: 2 },
];
const BETAS = [1, 0, -0.5];

describeCublas('a product with no terms', (rig) => {
  /** Inputs that must not be read, and the result that `options` and `epilogue` should give. */
  function prepare(types, options, epilogue = {}) {
    const { a, b, c } = matrices(rig.gpu, types, options);
    for (const { array } of [a, b]) array.fill(Number.NaN);
    const expected = referenceGemm(a.values, b.values, c.values, options, epilogue);
    return { arrays: [a.array, b.array, c.array], c: c.array, expected };
  }

  describe.each(TYPE_PAIRS)('%s into %s', (input, output) => {
    const types = [input, input, output];

    describe.each(FORMS.flatMap((form) => BETAS.map((beta) => ({ ...form, beta }))))(
      'alpha $alpha, k $k, beta $beta',
      (options) => {
        test.each(['gemm', 'matmul'])('%s scales c', async (method) => {
          const { arrays, c, expected } = prepare(types, options);
          rig.blas[method](...arrays, options);
          await expectValues(c, expected);
        });

        test.each([undefined, 'relu', 'geluTanh'])(
          'matmul with activation %s',
          async (activation) => {
            const { c: addend } = matrices(rig.gpu, types, options, 1);
            const bias = sample(rig.gpu, output, options.layout ? options.m : options.n, 1);
            const tolerance = Math.max(
              TOLERANCES[output],
              activation === 'geluTanh' ? TOLERANCES.gelu : 0,
            );
            for (const fused of [{}, { addend }, { bias }, { addend, bias }]) {
              const epilogue = {
                addend: fused.addend?.values,
                bias: fused.bias?.values,
                activation,
              };
              const { arrays, c, expected } = prepare(types, options, epilogue);
              rig.blas.matmul(...arrays, {
                ...options,
                addend: fused.addend?.array,
                bias: fused.bias?.array,
                activation,
              });
              await expectValues(c, expected, tolerance);
            }
          },
        );
      },
    );

    test.each(['gemv', 'gemm', 'matmul'])(
      '%s with both scalars 0 reads nothing',
      async (method) => {
        const options = { m: 5, n: 1, alpha: 0, ...(method !== 'gemv' && { k: 1 }) };
        const { arrays, c } = prepare(types, { ...options, k: 1 });
        c.fill(Number.NaN);
        rig.blas[method](...arrays, options);
        await expectValues(c, new Float64Array(5));
      },
    );
  });

  test.each(['f8e4m3', 'f8e5m2'])('%s gets its scale and amax, in a graph too', async (output) => {
    const options = { ...ALIGNED, transposeB: true, alpha: 0, beta: 1 };
    const addend = sample(rig.gpu, 'bf16', ALIGNED.m * ALIGNED.n);
    const bias = sample(rig.gpu, 'bf16', ALIGNED.n);
    const epilogue = { addend: addend.values, bias: bias.values };
    const { arrays, c, expected } = prepare(['f8e4m3', 'f8e5m2', output], options, epilogue);
    using scalars = rig.gpu.alloc('f32', 3);
    const [scaleA, scaleC, amax] = [0, 1, 2].map((index) => scalars.view(index, 1));
    const fused = { addend: addend.array, bias: bias.array, scaleA, scaleC, amax };
    const multiply = () => rig.blas.matmul(...arrays, { ...options, ...fused });
    using graph = rig.gpu.capture(multiply);
    for (const [run, scale] of [
      [multiply, 8],
      [() => graph.launch(), -3],
    ]) {
      await scalars.write([5, scale, 1000]);
      run();
      await expectValues(
        c,
        expected.map((value) => scale * value),
      );
      expect([...(await amax.read())]).toEqual([Math.fround(largestMagnitude(expected))]);
    }
  });

  test('an alpha that rounds to 0 counts as 0', async () => {
    const addend = sample(rig.gpu, 'f32', ALIGNED.m * ALIGNED.n);
    const { arrays, c } = prepare(['f32'], ALIGNED);
    rig.blas.matmul(...arrays, { ...ALIGNED, alpha: 1e-60, addend: addend.array });
    await expectValues(c, addend.values, 0);
  });

  test.each(BLAS_TYPES)('axpy of %s with alpha 0 does not read x', async (dtype) => {
    const [x, y] = [0, 1].map(() => sample(rig.gpu, dtype, 100));
    x.array.fill(Number.NaN);
    rig.blas.axpy(0, x.array, y.array);
    await expectValues(y.array, y.values, 0);
  });
});
