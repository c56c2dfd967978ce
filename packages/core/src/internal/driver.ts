// The driver's part of raw.ts, for `@warpline/cuda/raw` to pass on.
export { contextInterface } from '../generated/context-interface.ts';
export * from '../generated/driver-constants.ts';
export { jitInterface } from '../generated/jit-interface.ts';
export { memoryInterface } from '../generated/memory-interface.ts';
