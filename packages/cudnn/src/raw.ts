export type { NativeCall, Pointer } from '@warpline/core';
export * from '@warpline/core/internal/dnn';
export type { RawFunction, RawInterface } from '@warpline/core/raw';
export { type RawCudnn, rawCudnn } from './native/library.ts';
