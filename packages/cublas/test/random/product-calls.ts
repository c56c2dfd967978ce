// In every product the arrays `a`, `b` and `c` have grids of m × k, k × n and m × n, whatever their
// layout. The vectors of gemv are `b` and `c`.
import type { Dice } from '@warpline/testkit/fuzz';
import { type ArraySpec, type Draft, type Grid, reachOf, type Values, vectorGrid } from './call.ts';
import {
  arrayFor,
  BLAS_TYPES,
  MOST_ROUNDED_TERMS,
  someIncrement,
  someOffset,
  someScalar,
  someSize,
  someSpecials,
} from './choices.ts';
import { BYTES, type Format, isFp8 } from './formats.ts';

type Types = readonly [a: Format, b: Format, c: Format];

/** Tensor cores keep so few bits of an fp8 sum that the limit for rounded terms is lower. */
const MOST_ROUNDED_FP8_TERMS = 128;

const someFlag = (dice: Dice) => dice.pick([undefined, false, true, true]);
const someLayout = (dice: Dice) =>
  dice.pick([undefined, 'row-major', 'column-major', 'column-major']);
const roundUp = (size: number, unit: number): number => Math.ceil(size / unit) * unit;

function blasTypes(dice: Dice): Types {
  const dtype = dice.pick(BLAS_TYPES);
  return [dtype, dtype, BYTES[dtype] === 2 && dice.oneIn(3) ? 'f32' : dtype];
}

function fp8Types(dice: Dice): Types {
  const [a, b] = dice.pick([
    ['f8e4m3', 'f8e4m3'],
    ['f8e4m3', 'f8e5m2'],
    ['f8e5m2', 'f8e4m3'],
  ]);
  return [a, b, dice.pick(['f32', 'f16', 'bf16', 'f8e4m3', a === b ? 'f8e4m3' : 'f8e5m2'])];
}

function someSizes(dice: Dice): [batches: number, m: number, n: number, k: number] {
  const small = (most: number) => someSize(dice, most);
  const large = (most: number) => most / 4 + dice.below((3 * most) / 4);
  const roll = dice.below(100);
  if (roll < 4) return [1, large(400), large(400), large(400)];
  if (roll < 8) return [1, small(8), small(8), large(16_000)];
  if (roll < 10) return [1, large(20_000), small(4), small(8)];
  if (roll < 12) return [1, small(4), large(20_000), small(8)];
  if (roll < 14) return [large(1000), small(6), small(6), small(6)];
  // Around the most that a grid of blocks holds.
  if (roll < 15 && dice.oneIn(3)) return [65_530 + dice.below(12), small(1), small(1), small(1)];
  if (roll < 45) return [small(5), small(48), small(48), small(64)];
  return [1, small(96), small(96), small(160)];
}

interface Placement {
  readonly grid: Grid;
  readonly ld: number | undefined;
  readonly stride: number | undefined;
}

/** Lays out a matrix whose runs are its rows or its columns. Distances are multiples of `unit`. */
function place(
  dice: Dice,
  sizes: Grid['sizes'],
  byRows: boolean,
  unit: number,
  isOutput = false,
): Placement {
  const [batches, rows, columns] = sizes;
  const [run, lines] = byRows ? [columns, rows] : [rows, columns];
  const gap = () => unit * dice.pick([0, 1, 2, 3, dice.below(batches > 100 ? 4 : 12)]);
  const least = Math.max(run, 1);
  const isInterleaved = batches > 1 && batches < 100 && dice.oneIn(8);
  let ld = dice.oneIn(2) ? undefined : roundUp(least, unit) + gap();
  let stride: number | undefined;
  if (isInterleaved) {
    stride = roundUp(least, unit) + gap();
    ld = batches * stride + gap();
  } else if (dice.oneIn(2)) {
    const packed = (ld ?? least) * lines;
    // Inputs can be shared, or overlap as the windows of a signal do.
    stride = isOutput ? packed + gap() : dice.pick([packed + gap(), packed + gap(), 0, unit]);
  }
  const pitch = ld ?? least;
  const step = stride ?? pitch * lines;
  return { grid: { sizes, steps: byRows ? [step, pitch, 1] : [step, 1, pitch] }, ld, stride };
}

/** Values for the arrays of a product. What the manual says is not read may be all NaN. */
function contents(dice: Dice, values: Values, allowsSpecials: boolean) {
  const hasSpecials = allowsSpecials && dice.oneIn(8);
  return (factor: number): Pick<ArraySpec, 'values' | 'specials'> => {
    if (factor === 0 && !dice.oneIn(3)) return { values: Number.NaN };
    const isDefined = factor === 0 || Math.fround(factor) !== 0;
    return {
      values,
      specials: hasSpecials && isDefined && dice.oneIn(2) ? someSpecials(dice) : [],
    };
  };
}

function someValues(dice: Dice, terms: number, most = MOST_ROUNDED_TERMS): Values {
  return terms > most ? 'whole' : dice.pick(['whole', 'signed', 'signed', 'positive']);
}

export function gemvCall(dice: Dice): Draft {
  const [input, , output] = blasTypes(dice);
  const isLong = dice.oneIn(10);
  const sizes = isLong
    ? [someSize(dice, 8), dice.below(20_000)]
    : [0, 1].map(() => someSize(dice, 256));
  const [rows, k] = dice.oneIn(2) ? sizes : sizes.toReversed();
  const [layout, transpose] = [someLayout(dice), someFlag(dice)];
  const { grid, ld } = place(dice, [1, rows, k], (layout !== 'column-major') !== !!transpose, 1);
  const [alpha, beta] = [0, 1].map(() => (dice.oneIn(3) ? undefined : someScalar(dice)));
  const [incX, incY] = [someIncrement(dice), someIncrement(dice)];
  const content = contents(dice, someValues(dice, k), true);
  const [m, n] = transpose ? [k, rows] : [rows, k];
  return {
    method: 'gemv',
    args: ['a', 'b', 'c'],
    options: { m, n, layout, transpose, lda: ld, incX, incY, alpha, beta },
    arrayOptions: {},
    arrays: {
      a: arrayFor(dice, input, grid, 0, content(alpha ?? 1)),
      b: arrayFor(dice, input, vectorGrid(k, incX), 0, content(alpha ?? 1)),
      c: arrayFor(dice, output, vectorGrid(rows, incY), 0, {
        ...content(beta ?? 0),
        isOutput: true,
      }),
    },
  };
}

/** Sizes and distances. Those of fp8 keep to the manual's rules; others are often as aligned. */
function someGeometry(dice: Dice, types: Types) {
  const fp8 = isFp8(types[0]);
  const isAligned = fp8 || dice.oneIn(3);
  const units = types.map((dtype) => (isAligned ? 16 / BYTES[dtype] : 1));
  const layout = someLayout(dice);
  const rowMajor = layout !== 'column-major';
  const [transposeA, transposeB] = fp8 ? [!rowMajor, rowMajor] : [someFlag(dice), someFlag(dice)];
  let [batches, m, n, k] = someSizes(dice);
  // Rounding up would make so many matrices too slow to check.
  if (isAligned && batches > 100) batches = 100 + (batches % 100);
  k = roundUp(fp8 ? Math.min(k, 2048) : k, units[0]);
  if (rowMajor || !fp8) n = roundUp(n, units[2]);
  if (!rowMajor || !fp8) m = roundUp(m, units[2]);
  const a = place(dice, [batches, m, k], rowMajor !== !!transposeA, units[0]);
  const b = place(dice, [batches, k, n], rowMajor !== !!transposeB, units[1]);
  const c = place(dice, [batches, m, n], rowMajor, units[2], true);
  const options = {
    ...{ m, n, k, layout, transposeA, transposeB, lda: a.ld, ldb: b.ld, ldc: c.ld },
    batchCount: batches === 1 && !dice.oneIn(8) ? undefined : batches,
    ...{ strideA: a.stride, strideB: b.stride, strideC: c.stride },
  };
  const offsetFor = (dtype: Format) => someOffset(dice) * (isAligned ? 16 / BYTES[dtype] : 1);
  // The bias runs along the runs of c, and is the same for every line and every matrix.
  const bias: Grid = {
    sizes: [1, rowMajor ? 1 : m, rowMajor ? n : 1],
    steps: rowMajor ? [0, 0, 1] : [0, 1, 0],
  };
  return { options, grids: { a: a.grid, b: b.grid, c: c.grid, bias }, offsetFor };
}

export function matrixCall(dice: Dice, method: 'gemm' | 'matmul', hasFp8: boolean): Draft {
  const fuses = (odds: number) => method === 'matmul' && dice.oneIn(odds);
  const fp8 = fuses(4) && hasFp8;
  const types = fp8 ? fp8Types(dice) : blasTypes(dice);
  const [aType, bType, cType] = types;
  const { options, grids, offsetFor } = someGeometry(dice, types);
  const activation = fuses(2) ? dice.pick(['relu', 'geluTanh']) : undefined;
  const addend = fuses(3) ? (dice.oneIn(4) && !isFp8(cType) ? 'c' : 'addend') : undefined;
  const alpha = dice.oneIn(3) ? undefined : someScalar(dice);
  const beta = dice.oneIn(3) ? undefined : isFp8(cType) && !addend ? 0 : someScalar(dice);
  const addendFactor = beta ?? (addend ? 1 : 0);

  const values = someValues(dice, options.k, fp8 ? MOST_ROUNDED_FP8_TERMS : undefined);
  // The manual does not say what an activation, amax or fp8 makes of NaN and the infinities.
  const content = contents(dice, values, !activation && !fp8);
  const matrix = (dtype: Format, grid: Grid, factor: number, isOutput = false): ArraySpec =>
    arrayFor(dice, dtype, grid, values, {
      ...content(factor),
      offset: offsetFor(dtype),
      length: reachOf(grid) + dice.pick([0, 0, 5]),
      isOutput,
    });
  const arrays: Record<string, ArraySpec> = {
    a: matrix(aType, grids.a, alpha ?? 1),
    b: matrix(bType, grids.b, alpha ?? 1),
    c: matrix(cType, grids.c, addend === 'addend' ? 0 : addendFactor, true),
  };
  const addendType = isFp8(cType) ? dice.pick(['f16', 'bf16'] as const) : cType;
  if (addend === 'addend') arrays.addend = matrix(addendType, grids.c, addendFactor);
  if (fuses(2)) {
    const dtype = fp8 && cType === 'f32' ? 'bf16' : addendType;
    const offset = fp8 ? offsetFor(dtype) : someOffset(dice);
    arrays.bias = arrayFor(dice, dtype, grids.bias, 'signed', { offset });
  }
  for (const name of fp8 ? ['scaleA', 'scaleB', ...(isFp8(cType) ? ['scaleC'] : [])] : []) {
    const scale = dice.oneIn(20) ? 0 : dice.pick([1, 0.125, 0.3, 2, -1.5]);
    if (dice.oneIn(2)) arrays[name] = arrayFor(dice, 'f32', vectorGrid(1), scale);
  }
  if (isFp8(cType) && dice.oneIn(2)) {
    arrays.amax = arrayFor(dice, 'f32', vectorGrid(1), dice.pick([0, 1e9]), { isOutput: true });
  }

  const attached = Object.keys(arrays).slice(3);
  const tf32 = aType === 'f32' ? dice.pick([undefined, false, true]) : undefined;
  const fused = method === 'matmul' && {
    activation,
    fastAccumulation: fp8 ? someFlag(dice) : undefined,
  };
  return {
    method,
    args: ['a', 'b', 'c'],
    options: { ...options, alpha, beta, tf32, ...fused },
    arrayOptions: {
      ...Object.fromEntries(attached.map((name) => [name, name])),
      ...(addend && { addend }),
    },
    arrays,
  };
}
