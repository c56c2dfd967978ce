export type { Coordinates, Thread } from './thread.ts';
export type { KernelArray, ParameterSpec, ParameterSpecs, ShapedArray, View } from './types.ts';
