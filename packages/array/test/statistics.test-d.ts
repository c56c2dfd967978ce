import type { Arrays, NDArray } from '@warpline/array';
import { expectTypeOf } from 'vitest';

declare const np: Arrays;
declare const single: Arrays<'f32'>;
declare const bytes: NDArray<'u8'>;
declare const floats: NDArray<'f32'>;
declare const pairs: NDArray<'c64'>;

expectTypeOf(np.sum(bytes).dtype).toEqualTypeOf<'u64'>();
expectTypeOf(np.sum(bytes, { dtype: 'f32' }).dtype).toEqualTypeOf<'f32'>();
expectTypeOf(np.mean(bytes).dtype).toEqualTypeOf<'f64'>();
expectTypeOf(single.mean(bytes).dtype).toEqualTypeOf<'f32'>();
expectTypeOf(np.var(pairs).dtype).toEqualTypeOf<'f32'>();
expectTypeOf(np.diff(floats, { prepend: 0 }).dtype).toEqualTypeOf<'f32'>();
expectTypeOf(np.quantile(floats, 0.5).dtype).toEqualTypeOf<'f32'>();
expectTypeOf(np.quantile(floats, [0.5]).dtype).toEqualTypeOf<'f64'>();
expectTypeOf(np.quantile(bytes, 0.5, { method: 'lower' }).dtype).toEqualTypeOf<'u8'>();
expectTypeOf(np.bincount(bytes).dtype).toEqualTypeOf<'i64'>();
expectTypeOf(single.bincount(bytes, { weights: floats }).dtype).toEqualTypeOf<'f32'>();
expectTypeOf(np.histogram(floats).counts.dtype).toEqualTypeOf<'i64'>();
expectTypeOf(np.histogram(floats, { bins: 4 }).edges.dtype).toEqualTypeOf<'f32'>();
expectTypeOf(np.histogram(floats, { density: true }).counts.dtype).toEqualTypeOf<'f64'>();
expectTypeOf(np.uniqueCounts(bytes).values.dtype).toEqualTypeOf<'u8'>();
expectTypeOf(np.matmul(bytes, floats).dtype).toEqualTypeOf<'f32'>();
expectTypeOf(np.einsum('i,i,i', bytes, floats, pairs).dtype).toEqualTypeOf<'c64'>();
