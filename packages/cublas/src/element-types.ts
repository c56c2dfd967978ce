import { cublasComputeType_t, cudaDataType } from './generated/cublas-constants.ts';

/** The element types that cuBLAS computes with. */
export type BlasType = 'f64' | 'f32' | 'f16' | 'bf16';

/** The 8-bit floats, which only `matmul` takes. */
export type Fp8Type = 'f8e4m3' | 'f8e5m2';

/** Any element type that some routine takes. */
export type ElementType = BlasType | Fp8Type;

/** The types that sums are kept in. */
export type WideType = 'f64' | 'f32';

/** The type of `alpha`, `beta` and sums for arrays of `T`. */
export type ScaleType<T extends ElementType> = T extends 'f64' ? 'f64' : 'f32';

/** What the product of two matrices of `T` can be stored as. */
export type ProductType<T extends ElementType> = T extends Fp8Type
  ? Exclude<ElementType, 'f64'>
  : T extends WideType
    ? T
    : T | 'f32';

export const WIDE_TYPES: readonly WideType[] = ['f64', 'f32'];
export const BLAS_TYPES: readonly BlasType[] = [...WIDE_TYPES, 'f16', 'bf16'];
export const FP8_TYPES: readonly Fp8Type[] = ['f8e4m3', 'f8e5m2'];

/** What fp8 kernels need of every address and of every run of elements, in bytes. */
export const FP8_ALIGNMENT = 16;

export const dataTypeCodes: Readonly<Record<ElementType, number>> = {
  f64: cudaDataType.CUDA_R_64F,
  f32: cudaDataType.CUDA_R_32F,
  f16: cudaDataType.CUDA_R_16F,
  bf16: cudaDataType.CUDA_R_16BF,
  f8e4m3: cudaDataType.CUDA_R_8F_E4M3,
  f8e5m2: cudaDataType.CUDA_R_8F_E5M2,
};

export function isFp8(dtype: ElementType): dtype is Fp8Type {
  return dtype === 'f8e4m3' || dtype === 'f8e5m2';
}

export function scaleTypeOf(dtype: ElementType): WideType {
  return dtype === 'f64' ? 'f64' : 'f32';
}

/** Whether `alpha` or `beta` is 0 once it is rounded to the scale type of `dtype`. */
export function scalesToZero(dtype: ElementType, scalar: number): boolean {
  return (dtype === 'f64' ? scalar : Math.fround(scalar)) === 0;
}

/** The run-time twin of {@link ProductType}, for all but the 8-bit floats. */
export function productTypesOf(dtype: BlasType): readonly BlasType[] {
  return dtype === scaleTypeOf(dtype) ? [dtype] : [dtype, 'f32'];
}

export function computeTypeCode(dtype: ElementType, tf32: boolean): number {
  if (dtype === 'f64') return cublasComputeType_t.CUBLAS_COMPUTE_64F;
  return tf32
    ? cublasComputeType_t.CUBLAS_COMPUTE_32F_FAST_TF32
    : cublasComputeType_t.CUBLAS_COMPUTE_32F;
}
