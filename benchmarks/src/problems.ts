// What each TypeScript kernel and its twin in CUDA C++ are given, and what they must make of it.
import { randomFillSync } from 'node:crypto';
import { assertNear, assertSame } from './checks.ts';

/** As in kernels/twins.cu. */
export const [BLOCK, TILE, TILE_ROWS] = [256, 32, 8];
const SOFTENING = 2 ** -10;
/** The largest relative error of the sampled accelerations, each an f32 sum over all bodies. */
const NBODY_LIMIT = 1e-4;

export interface Sizes {
  readonly rows: number;
  readonly columns: number;
  /** Of a grid-stride loop. */
  readonly blocks: number;
  /** A multiple of `BLOCK`. */
  readonly bodies: number;
}

type Extent = number | readonly [number, number];

export interface Problem {
  readonly input: Float32Array | Uint8Array;
  /** It starts as zeros. */
  readonly output: { readonly dtype: 'f32' | 'u32'; readonly length: number };
  readonly shape: { readonly grid: Extent; readonly block: Extent };
  /** The arguments of the TypeScript kernel, from the two arrays on the host or the device. */
  inTypeScript(input: unknown, output: unknown): unknown[];
  /** The arguments of the twin that come before the two arrays. */
  readonly scalars: readonly number[];
  /** Throws unless `actual` is the output after all the launches. */
  check(actual: Float32Array | Uint32Array): void;
}

/** `values` are `rows` × `columns` small integers, which make every result but n-body's exact. */
type Posing = (values: Float32Array, sizes: Sizes, launches: number) => Problem;

const matrix = (data: unknown, ...shape: number[]) => ({ data, shape });

function exactly(expected: Float32Array | Uint32Array): Pick<Problem, 'output' | 'check'> {
  return {
    output: { dtype: expected instanceof Float32Array ? 'f32' : 'u32', length: expected.length },
    check: (actual) => assertSame(actual, expected),
  };
}

function tiled({ rows, columns }: Sizes, rowsOfBlock: number): Problem['shape'] {
  return {
    grid: [Math.ceil(columns / TILE), Math.ceil(rows / rowsOfBlock)],
    block: [TILE, TILE_ROWS],
  };
}

const saxpy: Posing = (x, _, launches) => {
  const y = new Float32Array(x.length);
  for (let i = 0; i < x.length; i++) y[i] = launches * 2 * (x[i] as number);
  return {
    input: x,
    shape: { grid: Math.ceil(x.length / BLOCK), block: BLOCK },
    inTypeScript: (x, y) => [2, x, y],
    scalars: [x.length, 2],
    ...exactly(y),
  };
};

const transpose: Posing = (a, sizes) => {
  const { rows, columns } = sizes;
  const b = new Float32Array(a.length);
  // In strips, which stay in the cache.
  for (let top = 0; top < rows; top += 16) {
    const bottom = Math.min(top + 16, rows);
    for (let x = 0; x < columns; x++) {
      for (let y = top; y < bottom; y++) b[x * rows + y] = a[y * columns + x] as number;
    }
  }
  return {
    input: a,
    shape: tiled(sizes, TILE),
    inTypeScript: (a, b) => [matrix(a, rows, columns), matrix(b, columns, rows)],
    scalars: [rows, columns],
    ...exactly(b),
  };
};

const reduction: Posing = (x, { blocks }) => {
  const sums = new Float32Array(blocks);
  for (let first = 0; first < x.length; first += BLOCK) {
    const block = (first / BLOCK) % blocks;
    let sum = sums[block] as number;
    for (let i = first; i < first + BLOCK && i < x.length; i++) sum += x[i] as number;
    sums[block] = sum;
  }
  return {
    input: x,
    shape: { grid: blocks, block: BLOCK },
    inTypeScript: (x, sums) => [x, sums],
    scalars: [x.length],
    ...exactly(sums),
  };
};

const histogram: Posing = ({ length }, { blocks }, launches) => {
  const bytes = randomFillSync(new Uint8Array(length));
  const counts = new Uint32Array(256);
  for (let i = 0; i < length; i++) (counts[bytes[i] as number] as number) += launches;
  return {
    input: bytes,
    shape: { grid: blocks, block: BLOCK },
    inTypeScript: (bytes, counts) => [bytes, counts],
    scalars: [length],
    ...exactly(counts),
  };
};

const stencil: Posing = (u, sizes) => {
  const { rows, columns } = sizes;
  const v = new Float32Array(u.length);
  const at = (i: number): number => u[i] as number;
  for (let y = 1; y < rows - 1; y++) {
    for (let i = y * columns + 1; i < (y + 1) * columns - 1; i++) {
      v[i] = Math.fround(0.2) * (at(i) + at(i - 1) + at(i + 1) + at(i - columns) + at(i + columns));
    }
  }
  return {
    input: u,
    shape: tiled(sizes, TILE_ROWS),
    inTypeScript: (u, v) => [matrix(u, rows, columns), matrix(v, rows, columns)],
    scalars: [rows, columns],
    ...exactly(v),
  };
};

function accelerationOf(bodies: Float32Array, i: number): number[] {
  const at = (body: number, k: number): number => bodies[4 * body + k] as number;
  let [ax, ay, az] = [0, 0, 0];
  for (let j = 0; j < bodies.length / 4; j++) {
    const dx = at(j, 0) - at(i, 0);
    const dy = at(j, 1) - at(i, 1);
    const dz = at(j, 2) - at(i, 2);
    const squared = SOFTENING + dx * dx + dy * dy + dz * dz;
    const pull = at(j, 3) / (squared * Math.sqrt(squared));
    ax += pull * dx;
    ay += pull * dy;
    az += pull * dz;
  }
  return [ax, ay, az];
}

const nbody: Posing = (_, { bodies: n }) => {
  const bodies = Float32Array.from({ length: 4 * n }, Math.random);
  // One body for each place in a block, taken from the blocks in turn.
  const sampled = Array.from({ length: BLOCK }, (_, t) => (t * (BLOCK + 1)) % n);
  const expected = sampled.flatMap((i) => accelerationOf(bodies, i));
  return {
    input: bodies,
    output: { dtype: 'f32', length: 3 * n },
    shape: { grid: n / BLOCK, block: BLOCK },
    inTypeScript: (bodies, output) => [SOFTENING, matrix(bodies, n, 4), matrix(output, n, 3)],
    scalars: [n, SOFTENING],
    check(actual) {
      const samples = sampled.flatMap((i) => [...actual.subarray(3 * i, 3 * i + 3)]);
      assertNear(samples, expected, NBODY_LIMIT);
    },
  };
};

export const problems = { saxpy, transpose, reduction, histogram, stencil, nbody };
export type ProblemName = keyof typeof problems;
