export type { ConvertOptions, HostData } from './convert.ts';
export { convert } from './convert.ts';
export type { DType, DTypeOf, HostArray, Scalar, TypedArray } from './dtype.ts';
export { bytesPerElement, dtypes } from './dtype.ts';
export type { Diagnostic, ErrorCode, MemoryShortage, NativeFailure } from './errors.ts';
export {
  ArgumentError,
  CompileError,
  LoadError,
  NativeError,
  OutOfMemoryError,
  WarplineError,
} from './errors.ts';
export type {
  CopyOptions,
  DetachedMemory,
  ForeignMemory,
  Memory,
  ReadOptions,
  WaitOptions,
  WriteData,
} from './memory/memory.ts';
export type {
  Backend,
  CopyPurpose,
  NativeArgument,
  NativeCall,
  NativeLibrary,
  NativeResult,
  RunCalls,
  ThreadBound,
} from './native/backend.ts';
export type { BackendChoice } from './native/select-backend.ts';
export type { Pointer, ScalarCType, Signature, StructCType } from './native/signature.ts';
export type {
  KernelParameter,
  MemberType,
  ParameterType,
  StructMember,
  StructType,
} from './parameters.ts';
