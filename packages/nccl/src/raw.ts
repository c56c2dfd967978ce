export * from './generated/nccl-constants.ts';
export { ncclInterface } from './generated/nccl-interface.ts';
export { findNccl, type RawNccl, rawNccl } from './native/library.ts';
