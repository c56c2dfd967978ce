// The constants of the namespace.

/** Euler's number. */
export const e: number = Math.E;
/** The ratio of a circle's circumference to its diameter. */
export const pi: number = Math.PI;
/** Positive infinity. */
export const inf: number = Infinity;
/** Not a number. */
export const nan: number = NaN;
/** Among the indices of `slice`, it adds an axis of size 1. */
export const newaxis = null;

/** The type of `true` and `false`. */
export const bool = 'bool';
/** The type of 8-bit signed integers. */
export const int8 = 'i8';
/** The type of 16-bit signed integers. */
export const int16 = 'i16';
/** The type of 32-bit signed integers. */
export const int32 = 'i32';
/** The type of 64-bit signed integers. */
export const int64 = 'i64';
/** The type of 8-bit unsigned integers. */
export const uint8 = 'u8';
/** The type of 16-bit unsigned integers. */
export const uint16 = 'u16';
/** The type of 32-bit unsigned integers. */
export const uint32 = 'u32';
/** The type of 64-bit unsigned integers. */
export const uint64 = 'u64';
/** The type of IEEE 754 half-precision floats. */
export const float16 = 'f16';
/** The type of IEEE 754 single-precision floats. */
export const float32 = 'f32';
/** The type of IEEE 754 double-precision floats. */
export const float64 = 'f64';
/** The type of 16-bit floats with the range of f32. */
export const bfloat16 = 'bf16';
/** The type of complex numbers with f32 parts. */
export const complex64 = 'c64';
/** The type of complex numbers with f64 parts. */
export const complex128 = 'c128';
