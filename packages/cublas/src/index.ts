export { Cublas, type CublasOptions, createCublas } from './cublas.ts';
export type { BlasType, ElementType, Fp8Type, ProductType, ScaleType } from './element-types.ts';
export type {
  GemmOptions,
  GemvOptions,
  MatmulOptions,
  MatrixLayout,
  VectorOptions,
  VectorPairOptions,
} from './options.ts';
