import type { Arrays, NDArray } from '@warpline/array';
import { expectTypeOf } from 'vitest';

declare const np: Arrays;
declare const path: string;
type ByName = Record<string, NDArray>;

expectTypeOf(await np.load('points.npy')).toEqualTypeOf<NDArray>();
expectTypeOf(await np.load(`${path}/POINTS.NPY`)).toEqualTypeOf<NDArray>();
expectTypeOf(await np.load('a.npy.npz')).toEqualTypeOf<ByName>();
expectTypeOf(await np.load('model.safetensors')).toEqualTypeOf<ByName>();
expectTypeOf(await np.load(path)).toEqualTypeOf<NDArray | ByName>();
expectTypeOf(await np.load(new URL(path))).toEqualTypeOf<NDArray | ByName>();
expectTypeOf(await np.load(path, { format: 'npy' })).toEqualTypeOf<NDArray>();
expectTypeOf(await np.load('a.npy', { format: 'npz' })).toEqualTypeOf<ByName>();
expectTypeOf(await np.load(path, { names: ['x', 'y'] })).toEqualTypeOf<
  Record<'x' | 'y', NDArray>
>();
