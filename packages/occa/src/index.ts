export type {
  Backend,
  BackendChoice,
  ConvertOptions,
  CopyOptions,
  DetachedMemory,
  Diagnostic,
  DType,
  DTypeOf,
  ErrorCode,
  ForeignMemory,
  HostArray,
  HostData,
  KernelParameter,
  Memory,
  ParameterType,
  ReadOptions,
  Scalar,
  TypedArray,
  WaitOptions,
  WriteData,
} from '@warpline/core';
export {
  ArgumentError,
  bytesPerElement,
  CompileError,
  convert,
  dtypes,
  LoadError,
  NativeError,
  OutOfMemoryError,
  WarplineError,
} from '@warpline/core';
export type { KernelArgument, StructArgument } from './arguments.ts';
export type { BuildOptions, KernelProperties } from './build-options.ts';
export { createDevice, type DeviceOptions } from './create-device.ts';
export { Device, type ModeSelection } from './device.ts';
export { Kernel } from './kernel.ts';
export { DeviceMemory, type MemoryCopyOptions } from './memory.ts';
export type { MemoryProperties } from './memory-properties.ts';
export type { DeviceMode, EngineName, Mode } from './modes.ts';
export { MemoryPool } from './pool/memory-pool.ts';
export { parseProperties } from './properties.ts';
export type { RunDims } from './run-dims.ts';
export type { DefineValue, OklSource, SourceProperties } from './source-options.ts';
export { Stream, StreamTag } from './stream.ts';
export {
  type KernelSignature,
  type TranslateOptions,
  type Translation,
  translate,
} from './translate.ts';
