export type { NativeCall, Pointer } from '@warpline/core';
export type { RawFunction, RawInterface } from '@warpline/core/raw';
export * from './generated/nccl-constants.ts';
export { ncclInterface } from './generated/nccl-interface.ts';
export { type RawNccl, rawNccl } from './native/library.ts';
