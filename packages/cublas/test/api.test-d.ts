// Checked by the type checker, and never run.
import type { Cublas } from '@warpline/cublas';
import type { DeviceArray } from '@warpline/cuda';
import { expectTypeOf } from 'vitest';

declare const blas: Cublas;
declare const f64: DeviceArray<'f64'>;
declare const f32: DeviceArray<'f32'>;
declare const f16: DeviceArray<'f16'>;
declare const bf16: DeviceArray<'bf16'>;
declare const e4m3: DeviceArray<'f8e4m3'>;
declare const e5m2: DeviceArray<'f8e5m2'>;
declare const i32: DeviceArray<'i32'>;
const sizes = { m: 1, n: 1, k: 1 };

expectTypeOf(blas.dot(f32, f32)).toEqualTypeOf<Promise<number>>();
expectTypeOf(blas.dot(f32, f32, { out: f32 })).toBeVoid();
expectTypeOf(blas.iamax(f64, { out: i32 })).toBeVoid();
expectTypeOf(blas.nrm2Sync(f16)).toBeNumber();
blas.axpy(f32, bf16, bf16);
blas.scal(f64, f64);
blas.gemm(f16, f16, f16, sizes);
blas.gemm(bf16, bf16, f32, sizes);
blas.matmul(f16, f16, f16, { ...sizes, bias: f16, activation: 'geluTanh' });
blas.matmul(e4m3, e5m2, bf16, { ...sizes, scaleA: f32 });

// @ts-expect-error The element types differ.
blas.axpy(2, f32, f64);
// @ts-expect-error alpha is f32 for 16-bit vectors.
blas.scal(f16, f16);
// @ts-expect-error The result has the type of the vectors.
blas.dot(f32, f32, { out: f64 });
// @ts-expect-error cuBLAS has no asum of f16.
blas.asum(f16);
// @ts-expect-error The array is on the host.
blas.nrm2(new Float32Array(1));
// @ts-expect-error The element types differ, although their bits are held alike.
blas.gemm(f16, bf16, f16, sizes);
// @ts-expect-error The result would be narrower than the inputs.
blas.gemm(f32, f32, f16, sizes);
// @ts-expect-error Only matmul takes fp8.
blas.gemm(e4m3, e4m3, f32, sizes);
// @ts-expect-error fp8 goes only with fp8.
blas.matmul(e4m3, f16, f16, sizes);
// @ts-expect-error k is missing.
blas.gemm(f32, f32, f32, { m: 1, n: 1 });
