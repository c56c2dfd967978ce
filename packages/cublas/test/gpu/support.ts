import { type Cublas, createCublas, type GemmOptions } from '@warpline/cublas';
import { type Context, convert, createContext, type DeviceArray, type DType } from '@warpline/cuda';
import { assertClose, seededRandom } from '@warpline/testkit';
import { type BackendName, describeBackends, needs } from '@warpline/testkit/vitest';
import { afterAll, beforeAll } from 'vitest';
import { addressingOf } from '../reference.ts';

export const BLAS_TYPES = ['f64', 'f32', 'f16', 'bf16'] as const;

/**
 * The largest error allowed in any element, as a share of the largest exact element. For the narrow
 * types that is one unit in the last place, or for fp8 results a little over half of one.
 */
export const TOLERANCES = {
  f64: 1e-13,
  f32: 1e-5,
  f16: 2 ** -10,
  bf16: 2 ** -7,
  f8e4m3: 0.07,
  f8e5m2: 0.13,
  /** Inputs rounded to a 10-bit fraction. */
  tf32: 2e-3,
  /** Tensor cores keep sums of fp8 products in fewer bits than f32 has. */
  fp8Sums: 2e-3,
  /** The GPU's tanh is good to about 2 ** -11. */
  gelu: 1e-3,
};

export interface Rig {
  readonly backend: BackendName;
  gpu: Context;
  blas: Cublas;
}

/** A suite for each backend. The rig is filled in before the first test runs. */
export function describeCublas(title: string, body: (rig: Rig) => void): void {
  describeBackends(title, [needs.gpu, needs.cublas], (backend) => {
    const rig = { backend } as Rig;
    beforeAll(async () => {
      rig.gpu = await createContext({ backend });
      rig.blas = await createCublas(rig.gpu);
    });
    afterAll(async () => {
      rig.blas?.dispose();
      await rig.gpu?.[Symbol.asyncDispose]();
    });
    body(rig);
  });
}

export function hasFp8({ device }: Context): boolean {
  const { major, minor } = device.computeCapability;
  return 10 * major + minor >= 89;
}

/** A device array, and the exact values that it started with. */
export interface Sample<T extends DType = DType> {
  readonly array: DeviceArray<T>;
  readonly values: Float64Array;
}

const random = seededRandom(4);

/** Random values in [-1, 1), in a view that starts `offset` elements into its allocation. */
export function sample<T extends DType>(
  gpu: Context,
  dtype: T,
  length: number,
  offset = 0,
): Sample<T> {
  const stored = convert(
    new Float64Array(offset + length).map(() => 2 * random() - 1),
    dtype,
  );
  using whole = gpu.from(stored, { dtype, from: dtype });
  return {
    array: whole.view(offset),
    values: convert(stored, 'f64', { from: dtype }).subarray(offset),
  };
}

/** Random matrices that are just long enough. */
export function matrices(
  gpu: Context,
  [aType, bType = aType, cType = aType]: readonly [DType, DType?, DType?],
  options: GemmOptions,
  offset = 0,
): Record<'a' | 'b' | 'c', Sample> {
  const { a, b, c } = addressingOf(options);
  return {
    a: sample(gpu, aType, a.length, offset),
    b: sample(gpu, bType, b.length, offset),
    c: sample(gpu, cType, c.length, offset),
  };
}

export function largestMagnitude(values: Float64Array): number {
  return values.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
}

export async function expectValues(
  array: DeviceArray,
  expected: Float64Array,
  tolerance: number = TOLERANCES[array.dtype],
): Promise<void> {
  const absolute = tolerance * largestMagnitude(expected);
  assertClose(await array.read({ as: 'f64' }), expected, { absolute });
}
