export type { NativeCall, Pointer } from '@warpline/core';
export type { RawFunction, RawInterface } from '@warpline/core/raw';
export * from '@warpline/core/raw/dnn';
export { type RawCudnn, rawCudnn } from './native/library.ts';
