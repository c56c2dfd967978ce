// The element types of arrays, and which one holds the values of two others.
import { bytesPerElement, type DType } from '@warpline/core';
import { checkOneOf } from '@warpline/core/library';

/** The signed integer types. */
export type SignedType = 'i8' | 'i16' | 'i32' | 'i64';
/** The unsigned integer types. */
export type UnsignedType = 'u8' | 'u16' | 'u32' | 'u64';
/** The integer types. */
export type IntegerType = SignedType | UnsignedType;
/** The real floating-point types. */
export type FloatType = 'f16' | 'bf16' | 'f32' | 'f64';
/** Pairs of f32, and pairs of f64. */
export type ComplexType = 'c64' | 'c128';
/** The types that are not complex. */
export type RealType = 'bool' | IntegerType | FloatType;
/** The element type of an array. */
export type ArrayDType = RealType | ComplexType;
/** What plain numbers can be told to make. */
export type DefaultFloat = 'f32' | 'f64';
/** The type of positions: i32 where the axis allows. */
export type IndexType = 'i32' | 'i64';
/** The type of each part of a complex type. Any other type is its own. */
export type PartType<T extends ArrayDType> = T extends 'c64' ? 'f32' : T extends 'c128' ? 'f64' : T;

/** The types that hold every value of each type, by NumPy's rule that f64 holds 64-bit integers. */
const HOLDERS = {
  bool: [
    'bool',
    'i8',
    'u8',
    'i16',
    'u16',
    'i32',
    'u32',
    'i64',
    'u64',
    'f16',
    'bf16',
    'f32',
    'f64',
    'c64',
    'c128',
  ],
  i8: ['i8', 'i16', 'i32', 'i64', 'f16', 'bf16', 'f32', 'f64', 'c64', 'c128'],
  u8: ['u8', 'i16', 'u16', 'i32', 'u32', 'i64', 'u64', 'f16', 'bf16', 'f32', 'f64', 'c64', 'c128'],
  i16: ['i16', 'i32', 'i64', 'f32', 'f64', 'c64', 'c128'],
  u16: ['u16', 'i32', 'u32', 'i64', 'u64', 'f32', 'f64', 'c64', 'c128'],
  i32: ['i32', 'i64', 'f64', 'c128'],
  u32: ['u32', 'i64', 'u64', 'f64', 'c128'],
  i64: ['i64', 'f64', 'c128'],
  u64: ['u64', 'f64', 'c128'],
  f16: ['f16', 'f32', 'f64', 'c64', 'c128'],
  bf16: ['bf16', 'f32', 'f64', 'c64', 'c128'],
  f32: ['f32', 'f64', 'c64', 'c128'],
  f64: ['f64', 'c128'],
  c64: ['c64', 'c128'],
  c128: ['c128'],
} as const satisfies Record<ArrayDType, readonly ArrayDType[]>;

type FirstOf<List, Allowed> = List extends readonly [infer First, ...infer Rest]
  ? First extends Allowed
    ? First
    : FirstOf<Rest, Allowed>
  : never;

/** The type of an operation on arrays of two types. */
export type Promote<A extends ArrayDType, B extends ArrayDType> = ArrayDType extends A | B
  ? ArrayDType
  : B extends ArrayDType
    ? FirstOf<(typeof HOLDERS)[A], (typeof HOLDERS)[B][number]> & ArrayDType
    : never;

/** Every element type, each before those that hold its values. */
export const ARRAY_DTYPES: readonly ArrayDType[] = Object.freeze([...HOLDERS.bool]);

export function checkArrayDType(dtype: unknown, argument = 'dtype'): ArrayDType {
  return checkOneOf(dtype, argument, ARRAY_DTYPES);
}

/** Whether `to` holds every value of `from`. */
export function holdsType(to: ArrayDType, from: ArrayDType): boolean {
  return (HOLDERS[from] as readonly ArrayDType[]).includes(to);
}

/** The least type that holds all of `dtypes`, of which there is at least one. */
export function promote(...dtypes: readonly ArrayDType[]): ArrayDType {
  const first = dtypes[0] as ArrayDType;
  if (dtypes.every((each) => each === first)) return first;
  return ARRAY_DTYPES.find((to) => dtypes.every((from) => holdsType(to, from))) as ArrayDType;
}

export const isComplex = (dtype: ArrayDType): dtype is ComplexType => dtype[0] === 'c';
export const isFloat = (dtype: ArrayDType): dtype is FloatType =>
  dtype[0] === 'f' || dtype === 'bf16';
export const isSigned = (dtype: ArrayDType): dtype is SignedType => dtype[0] === 'i';
export const isUnsigned = (dtype: ArrayDType): dtype is UnsignedType => dtype[0] === 'u';
export const isInteger = (dtype: ArrayDType): dtype is IntegerType =>
  isSigned(dtype) || isUnsigned(dtype);
export const isHalf = (dtype: ArrayDType): dtype is 'f16' | 'bf16' =>
  dtype === 'f16' || dtype === 'bf16';

/** The type in which an array lies in memory. A complex element is two of them. */
export function partType(dtype: ArrayDType): RealType & DType {
  return dtype === 'c64' ? 'f32' : dtype === 'c128' ? 'f64' : dtype;
}

export const partCount = (dtype: ArrayDType): number => (isComplex(dtype) ? 2 : 1);

export function elementBytes(dtype: ArrayDType): number {
  return partCount(dtype) * bytesPerElement(partType(dtype));
}

/** The type of positions along an axis of `length` elements, and of counts up to it. */
export const indexType = (length: number): IndexType => (length < 2 ** 31 ? 'i32' : 'i64');
