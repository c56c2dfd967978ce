export type { NativeCall, Pointer } from '@warpline/core';
export type { RawFunction, RawInterface } from '@warpline/core/raw';
export * from './generated/cublas-constants.ts';
export { cublasInterface } from './generated/cublas-interface.ts';
export * from './generated/cublaslt-constants.ts';
export { cublasLtInterface } from './generated/cublaslt-interface.ts';
export { rawCublas, rawCublasLt } from './native/library.ts';
