// What Warpline's own packages build on. It is no public interface: any release may change it.

export { argumentPacker } from './arguments.ts';
export { compactTest } from './compact.ts';
export type { CudaKernel } from './emit/cuda.ts';
export { failureAt } from './failure.ts';
export { COORDINATES, RECORD_WORDS, WRITTEN } from './report-layout.ts';
export { lowerFunction, type ScalarParameter } from './scalar-function.ts';
