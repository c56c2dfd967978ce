// What Warpline's own packages build on. It is no public interface: any release may change it.

export type { CudaKernel } from './emit/cuda.ts';
export { lowerFunction, type ScalarParameter } from './scalar-function.ts';
