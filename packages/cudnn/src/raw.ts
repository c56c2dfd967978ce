export * from '@warpline/core/internal/dnn';
export { type RawCudnn, rawCudnn } from './native/library.ts';
