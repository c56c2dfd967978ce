// Products as large as the libraries are given, and larger. The inputs are 0 but for small whole
// numbers at the start, middle and end of each axis, so every result is exact until it is rounded.
import { convert } from '@warpline/cuda';
import { expect, test } from 'vitest';
import { addressingOf } from '../reference.ts';
import { plant, useLargeArrays, valueAt } from './large-arrays.ts';
import { describeCublas, hasFp8 } from './support.ts';

const [SPAN, EDGE, TERMS, BATCH] = [2 ** 30, 2 ** 20, 2 ** 24, 65_535];
/** The edge of a square of `SPAN` elements. */
const SIDE = Math.sqrt(SPAN);

const FOR_BOTH = [
  ['the longest edge', ['f16', 'f64'], { m: EDGE, n: 8, k: SPAN / EDGE }],
  ['the longest other edge', ['bf16', 'f32'], { m: SPAN / EDGE, n: EDGE, k: 8 }],
  ['the longest sum', ['f16', 'f32'], { m: 8, n: 8, k: TERMS }],
  ['the largest batch', ['f16', 'f32'], { m: 8, n: 8, k: 8, batchCount: BATCH }],
  ['a longer sum', ['bf16', 'f64'], { m: 8, n: 8, k: 2 * TERMS + 8, transposeB: true }],
  ['a larger batch', ['f16', 'f64'], { m: 3, n: 5, k: 7, batchCount: 3 * BATCH + 1, strideB: 0 }],
  ['a result past 2 ** 32', ['f16', 'f32'], { m: 2 * SIDE + 8, n: 2 * SIDE + 8, k: 8 }],
  ['that, with alpha 0', ['bf16'], { m: 2 * SIDE + 8, n: 2 * SIDE + 8, k: 8, alpha: 0 }],
  ['an input past 2 ** 32', ['bf16'], { m: 4 * EDGE + 8, n: 8, k: SPAN / EDGE }],
  [
    'that, transposed',
    ['f16', 'f32'],
    { m: (4 * SPAN) / EDGE, n: 8, k: EDGE + 8, transposeA: true },
  ],
  ['lines far apart', ['f16'], { m: 2, n: 3, k: 2, lda: 2 * SPAN - 1, ldb: SPAN, ldc: SPAN + 1 }],
  [
    'matrices far apart',
    ['f16'],
    { m: 8, n: 8, k: 8, batchCount: 3, strideA: 2 * SPAN + 8, strideC: SPAN + 1 },
  ],
];

const FOR_GEMM = [
  ['m past 2 ** 32', ['f16'], { m: 4 * SPAN + 8, n: 1, k: 1 }],
  ['n past 2 ** 31', ['bf16', 'f32'], { m: 1, n: 2 * SPAN + 8, k: 1 }],
  ['k past 2 ** 31', ['f16', 'f32'], { m: 1, n: 1, k: 2 * SPAN + 8 }],
  ['ldc past 2 ** 32', ['f16'], { m: 2, n: 3, k: 4, ldc: 4 * SPAN + 1 }],
  ['a batch past 2 ** 31', ['f32'], { m: 1, n: 1, k: 1, batchCount: 2 * SPAN + 8, strideB: 0 }],
];

const FOR_GEMV = [
  ['the largest matrix', ['f32', 'f64'], { m: SIDE, k: SIDE }],
  ['a matrix past 2 ** 32', ['f16', 'f32'], { m: 2 * SIDE + 8, k: 2 * SIDE + 8 }],
  ['vectors that span 2 ** 31', ['f32'], { m: 3, k: 3, ldb: SPAN + 1, ldc: SPAN + 1 }],
];

const FOR_FP8 = [
  ['a result past 2 ** 32', { m: 2 * SIDE + 16, n: 2 * SIDE + 16, k: 16 }],
  ['an input past 2 ** 32', { m: 4 * EDGE + 3, n: 16, k: SPAN / EDGE }],
  ['a long sum', { m: 16, n: 16, k: TERMS + 16 }],
  ['weights far apart', { m: 5, n: 32, k: 32, ldb: SPAN / 4 + 16 }],
];

const withEachType = (rows) =>
  rows.flatMap(([title, dtypes, sizes]) => dtypes.map((dtype) => [title, dtype, sizes]));
const probesOf = (size: number): number[] => [...new Set([0, Math.floor(size / 2), size - 1])];
const triples = (first, second, third) =>
  first.flatMap((i) => second.flatMap((j) => third.map((k) => [i, j, k])));

describeCublas('large products', (rig) => {
  const filled = useLargeArrays(rig);

  /** `run` gets the arrays of a row-major product. Gives the largest magnitude of the result. */
  function check(
    [input, output = input],
    options,
    run,
    { fuses = false, addendType = output } = {},
  ) {
    const { m, n, k, batchCount = 1, alpha, beta } = options;
    const places = addressingOf(options);
    const [batches, rows, columns, terms] = [batchCount, m, n, k].map(probesOf);
    const planted = (name: 'a' | 'b', indices) => {
      const array = filled(input, places[name].length, 0);
      const values = new Map(
        indices.map((at, count) => [places[name].at(...at), (count % 5) - 1 || 4]),
      );
      for (const [index, value] of values) plant(array, index, value);
      return { array, get: (...at) => values.get(places[name].at(...at)) ?? 0 };
    };
    const a = planted('a', triples(batches, rows, terms));
    const b = planted('b', triples(batches, terms, columns));
    const c = filled(output, places.c.length + 1, 7);
    const addend = fuses ? filled(addendType, places.c.length, 3) : undefined;
    const bias = fuses ? filled(addendType, n, 1) : undefined;
    const last = places.c.length - 1;
    plant(addend ?? c, last, 5);
    if (bias) plant(bias, n - 1, -9);
    run(a.array, b.array, c, fuses ? { addend, bias, activation: 'relu' } : {});

    const withOthers = (probes, size) => [
      ...new Set([...probes, Math.floor(size / 3), Math.max(size - 2, 0)]),
    ];
    const wrong: string[] = [];
    let largest = 0;
    for (const at of triples(
      withOthers(batches, batchCount),
      withOthers(rows, m),
      withOthers(columns, n),
    )) {
      const [batch, row, column] = at;
      const index = places.c.at(batch, row, column);
      const sum = terms.reduce(
        (total, i) => total + a.get(batch, row, i) * b.get(batch, i, column),
        0,
      );
      const value = alpha * sum + beta * (index === last ? 5 : fuses ? 3 : 7);
      const exact = fuses ? Math.max(0, value + (column === n - 1 ? -9 : 1)) : value;
      const [expected] = convert(convert([exact], output), 'f64', { from: output });
      const actual = valueAt(c, index);
      if (actual !== expected) wrong.push(`(${at}) is ${actual}, not ${expected}`);
      largest = Math.max(largest, Math.abs(exact));
    }
    expect(wrong.slice(0, 8), JSON.stringify(options)).toEqual([]);
    expect(valueAt(c, last + 1), 'the element after c').toBe(7);
    return largest;
  }

  test.each(withEachType([...FOR_BOTH, ...FOR_GEMM]))('gemm with %s, of %s', (_, dtype, sizes) => {
    const options = { alpha: 2, beta: -1, ...sizes };
    check([dtype], options, (a, b, c) => rig.blas.gemm(a, b, c, options));
  });

  test.each(withEachType(FOR_BOTH))('matmul in a graph with %s, of %s', (_, dtype, sizes) => {
    const options = { alpha: 2, beta: 2, ...sizes };
    const run = (a, b, c, fused) => {
      using graph = rig.gpu.capture(() => rig.blas.matmul(a, b, c, { ...options, ...fused }));
      graph.launch();
    };
    check([dtype], options, run, { fuses: true });
  });

  for (const transpose of [false, true]) {
    test.each(withEachType(FOR_GEMV))(
      `gemv with %s, of %s, transposed: ${transpose}`,
      (_, dtype, sizes) => {
        const { m, k, ldb: incX, ldc: incY } = sizes;
        const scalars = { alpha: 2, beta: -1 };
        const stored = transpose ? { m: k, n: m } : { m, n: k };
        check([dtype], { ...sizes, ...scalars, n: 1, transposeA: transpose }, (a, x, y) =>
          rig.blas.gemv(a, x, y, { ...stored, ...scalars, transpose, incX, incY }),
        );
      },
    );
  }

  test.for(FOR_FP8)('fp8 with %s', ([, sizes], { skip }) => {
    skip(!hasFp8(rig.gpu), 'needs compute capability 8.9');
    const options = { alpha: 2, beta: 2, transposeB: true, ...sizes };
    const amax = filled('f32', 1, 1000);
    const run = (a, b, c, fused) => rig.blas.matmul(a, b, c, { ...options, ...fused, amax });
    const largest = check(['f8e4m3'], options, run, { fuses: true, addendType: 'bf16' });
    expect(valueAt(amax, 0)).toBe(largest);
  });
});
