import { bytesPerElement, type DType } from '@warpline/core';

const MINIFLOATS = ['f16', 'bf16', 'f8e4m3', 'f8e5m2'] as const;

/** A float narrower than f32. In a register it is an f32 that holds one of its values. */
export type Minifloat = (typeof MINIFLOATS)[number];

/** A type that C has. */
export type RegisterType = Exclude<DType, Minifloat>;

export type TypeKind = 'float' | 'signed' | 'unsigned' | 'bool';

/** A C function that scalar expressions call. */
export interface Helper {
  /** Its result and parameters, with `$` for its name. */
  readonly signature: string;
  readonly body: string;
  /** A faster body for a GPU, and the least `__CUDA_ARCH__` that has its instructions. */
  readonly cuda?: readonly [body: string, since: number];
  /** Whether it is so long that a copy in each lane of an unrolled loop would take seconds to compile. */
  readonly isLong?: boolean;
}

/** An operation that is not in the table, as C that both emitters can use. */
export interface ScalarFunction {
  /** One of its helpers. Two functions of one name must be the same. */
  readonly name: string;
  /** Each comes after those that it calls. */
  readonly helpers: Readonly<Record<string, Helper>>;
}

const C_TYPES: Readonly<Record<RegisterType, string>> = {
  f32: 'float',
  f64: 'double',
  i8: 'signed char',
  u8: 'unsigned char',
  i16: 'short',
  u16: 'unsigned short',
  i32: 'int',
  u32: 'unsigned',
  i64: 'long long',
  u64: 'unsigned long long',
  bool: 'bool',
};

export function isMinifloat(dtype: DType): dtype is Minifloat {
  return MINIFLOATS.includes(dtype as Minifloat);
}

export function registerType(dtype: DType): RegisterType {
  return isMinifloat(dtype) ? 'f32' : dtype;
}

export function kindOf(dtype: DType): TypeKind {
  if (dtype === 'bool') return 'bool';
  return dtype.startsWith('i') ? 'signed' : dtype.startsWith('u') ? 'unsigned' : 'float';
}

/** The C type of a value in a register. */
export function cType(dtype: DType): string {
  return C_TYPES[registerType(dtype)];
}

/** The C type of an element in memory. */
export function cStorageType(dtype: DType): string {
  if (!isMinifloat(dtype) && dtype !== 'bool') return cType(dtype);
  return cType(bytesPerElement(dtype) === 1 ? 'u8' : 'u16');
}

type Range = readonly [number, number] | readonly [bigint, bigint];

const ranges: Partial<Record<DType, Range>> = {};

/** The least and the greatest value of a type, infinities included. */
export function rangeOf(dtype: DType): Range {
  ranges[dtype] ??= computeRange(dtype);
  return ranges[dtype];
}

function computeRange(dtype: DType): Range {
  const kind = kindOf(dtype);
  if (kind === 'float') return [-Infinity, Infinity];
  const count = kind === 'bool' ? 2n : 1n << BigInt(8 * bytesPerElement(dtype));
  const least = kind === 'signed' ? -count / 2n : 0n;
  const greatest = least + count - 1n;
  return bytesPerElement(dtype) === 8 ? [least, greatest] : [Number(least), Number(greatest)];
}
