import { assertClose } from '@warpline/testkit';
import { beforeEach, describe, expect, test } from 'vitest';
import { referenceGemm } from '../reference.ts';
import {
  BLAS_TYPES,
  describeCublas,
  expectValues,
  hasFp8,
  largestMagnitude,
  matrices,
  sample,
  TOLERANCES,
} from './support.ts';

const SIZES = { m: 48, n: 80, k: 112 };
const ACTIVATIONS = [undefined, 'relu', 'geluTanh'] as const;
const TYPE_PAIRS = [...BLAS_TYPES.map((dtype) => [dtype, dtype]), ['f16', 'f32'], ['bf16', 'f32']];

describeCublas('matmul', (rig) => {
  describe.each(TYPE_PAIRS)('%s into %s', (input, output) => {
    describe.each(ACTIVATIONS)('activation %s', (activation) => {
      const tolerance = Math.max(
        TOLERANCES[output],
        activation === 'geluTanh' ? TOLERANCES.gelu : 0,
      );

      test.each([
        ['no bias', SIZES, undefined],
        ['a bias', SIZES, 0],
        ['a bias that is not aligned', SIZES, 1],
        ['a bias, column-major', { ...SIZES, layout: 'column-major', transposeA: true }, 0],
        ['a bias, odd sizes and gaps', { m: 37, n: 53, k: 71, ldc: 59, transposeB: true }, 0],
        ['a bias for a whole batch', { ...SIZES, batchCount: 3 }, 0],
      ])('%s', async (_, shape, biasOffset) => {
        // A small alpha keeps the sums where GELU differs from ReLU.
        const options = { ...shape, alpha: 0.25, beta: 0.5 };
        const { a, b, c } = matrices(rig.gpu, [input, input, output], options);
        const length = shape.layout === 'column-major' ? shape.m : shape.n;
        const bias =
          biasOffset === undefined ? undefined : sample(rig.gpu, output, length, biasOffset);
        rig.blas.matmul(a.array, b.array, c.array, { ...options, bias: bias?.array, activation });
        const epilogue = { bias: bias?.values, activation };
        await expectValues(
          c.array,
          referenceGemm(a.values, b.values, c.values, options, epilogue),
          tolerance,
        );
      });
    });

    test('an addend is added and left as it was; each call has its own bias', async () => {
      for (const addendOffset of [0, 0, 1]) {
        const { a, b, c } = matrices(rig.gpu, [input, input, output], SIZES);
        const addend = sample(rig.gpu, output, c.values.length, addendOffset);
        const bias = sample(rig.gpu, output, SIZES.n);
        rig.blas.matmul(a.array, b.array, c.array, {
          ...SIZES,
          addend: addend.array,
          bias: bias.array,
        });
        const epilogue = { addend: addend.values, bias: bias.values };
        await expectValues(
          c.array,
          referenceGemm(a.values, b.values, c.values, { ...SIZES, beta: 1 }, epilogue),
        );
        await expectValues(addend.array, addend.values, 0);
      }
    });
  });

  test('a shape is still right after hundreds of others', async () => {
    const { a, b, c } = matrices(rig.gpu, ['f32'], { m: 300, n: 8, k: 16 });
    for (let m = 300; m > 0; m--) rig.blas.matmul(a.array, b.array, c.array, { m, n: 8, k: 16 });
    const options = { m: 300, n: 8, k: 16, alpha: 2 };
    rig.blas.matmul(a.array, b.array, c.array, options);
    await expectValues(c.array, referenceGemm(a.values, b.values, c.values, options));
  });

  describe('fp8', () => {
    const ROW_MAJOR = { ...SIZES, transposeB: true };
    const scalar = (value: number) => rig.gpu.from(Float32Array.of(value));
    const toleranceFor = (output) => TOLERANCES[output] + TOLERANCES.fp8Sums;
    beforeEach(({ skip }) => {
      skip(!hasFp8(rig.gpu), 'needs compute capability 8.9');
    });

    describe.each([
      ['f8e4m3', 'f8e4m3', 'f32', 'bf16'],
      ['f8e4m3', 'f8e4m3', 'f16', 'f16'],
      ['f8e4m3', 'f8e4m3', 'bf16', 'bf16'],
      ['f8e4m3', 'f8e5m2', 'bf16', 'bf16'],
      ['f8e5m2', 'f8e4m3', 'f32', 'bf16'],
      ['f8e4m3', 'f8e4m3', 'f8e4m3', 'f16'],
      ['f8e5m2', 'f8e4m3', 'f8e4m3', 'bf16'],
      ['f8e4m3', 'f8e5m2', 'f8e5m2', 'bf16'],
    ])('%s by %s into %s', (aType, bType, output, biasType) => {
      test.each([
        ['row-major', ROW_MAJOR],
        ['column-major', { ...SIZES, layout: 'column-major', transposeA: true }],
        ['batched', { ...ROW_MAJOR, batchCount: 3 }],
        ['with an odd m', { ...ROW_MAJOR, m: 37 }],
        ['with fast accumulation', { ...ROW_MAJOR, fastAccumulation: true }],
      ])('%s', async (_, options) => {
        const { a, b, c } = matrices(rig.gpu, [aType, bType, output], options);
        rig.blas.matmul(a.array, b.array, c.array, options);
        await expectValues(
          c.array,
          referenceGemm(a.values, b.values, c.values, options),
          toleranceFor(output),
        );
      });

      test.each(ACTIVATIONS)('with scales, a bias and activation %s', async (activation) => {
        const { a, b, c } = matrices(rig.gpu, [aType, bType, output], ROW_MAJOR);
        const bias = sample(rig.gpu, biasType, SIZES.n);
        const scales = { scaleA: scalar(0.125), scaleB: scalar(3) };
        rig.blas.matmul(a.array, b.array, c.array, {
          ...ROW_MAJOR,
          ...scales,
          bias: bias.array,
          activation,
        });
        const options = { ...ROW_MAJOR, alpha: 0.375 };
        const epilogue = { bias: bias.values, activation };
        await expectValues(
          c.array,
          referenceGemm(a.values, b.values, c.values, options, epilogue),
          toleranceFor(output),
        );
      });
    });

    test('an fp8 result takes an addend and a scale, and gives its largest magnitude', async () => {
      const { a, b, c } = matrices(rig.gpu, ['f8e4m3'], ROW_MAJOR);
      const addend = sample(rig.gpu, 'bf16', c.values.length);
      const amax = scalar(1000);
      const options = { ...ROW_MAJOR, beta: 4 };
      rig.blas.matmul(a.array, b.array, c.array, {
        ...options,
        addend: addend.array,
        scaleC: scalar(8),
        amax,
      });
      const exact = referenceGemm(a.values, b.values, c.values, options, { addend: addend.values });
      await expectValues(
        c.array,
        exact.map((value) => 8 * value),
      );
      assertClose(await amax.read(), [largestMagnitude(exact)], { relative: TOLERANCES.fp8Sums });
    });

    test('scales and amax can be elements of one array, which a graph reads afresh', async () => {
      const { a, b, c } = matrices(rig.gpu, ['f8e4m3'], ROW_MAJOR);
      const exact = referenceGemm(a.values, b.values, c.values, ROW_MAJOR);
      using scalars = rig.gpu.alloc('f32', 6);
      const [scaleA, scaleB, scaleC, amax] = [1, 2, 3, 5].map((index) => scalars.view(index, 1));
      const multiply = () =>
        rig.blas.matmul(a.array, b.array, c.array, { ...ROW_MAJOR, scaleA, scaleB, scaleC, amax });
      using graph = rig.gpu.capture(multiply);
      for (const [run, first] of [
        [multiply, 2],
        [multiply, 0.5],
        [() => graph.launch(), 0.25],
      ]) {
        await scalars.write([7, first, 3, 4, 7, 1000]);
        run();
        await expectValues(
          c.array,
          exact.map((value) => 12 * first * value),
        );
        const expected = [7, first, 3, 4, 7, 3 * first * largestMagnitude(exact)];
        assertClose(await scalars.read(), expected, { relative: TOLERANCES.fp8Sums });
      }
    });

    test('where there is no kernel the error says why, and c is as it was', async () => {
      const cases = [
        [{ ...ROW_MAJOR, k: 100 }, 0, /leading dimension and stride of a to be a multiple of 16/],
        [ROW_MAJOR, 4, /the start, .* of b to be a multiple of 16/],
        // Later GPUs take any transposition.
        ...(rig.gpu.device.computeCapability.major < 10 ? [[SIZES, 0, /transposeB and not/]] : []),
      ];
      for (const [options, offset, reason] of cases) {
        const { a, b, c } = matrices(rig.gpu, ['f8e4m3', 'f8e4m3', 'bf16'], options, offset);
        expect(() => rig.blas.matmul(a.array, b.array, c.array, options)).toThrow(
          expect.objectContaining({ code: 'UNSUPPORTED', message: expect.stringMatching(reason) }),
        );
        await expectValues(c.array, c.values, 0);
      }
    });
  });
});
