import { types } from 'node:util';
import { ArgumentError, describe } from './errors.ts';

interface HostArrays<B extends ArrayBufferLike = ArrayBufferLike> {
  f16: Uint16Array<B>;
  bf16: Uint16Array<B>;
  f32: Float32Array<B>;
  f64: Float64Array<B>;
  i8: Int8Array<B>;
  u8: Uint8Array<B>;
  i16: Int16Array<B>;
  u16: Uint16Array<B>;
  i32: Int32Array<B>;
  u32: Uint32Array<B>;
  i64: BigInt64Array<B>;
  u64: BigUint64Array<B>;
  bool: Uint8Array<B>;
  f8e4m3: Uint8Array<B>;
  f8e5m2: Uint8Array<B>;
}

/** An element type. */
export type DType = keyof HostArrays;

/** The TypedArray that holds `T` on the host. Types that JavaScript lacks are held as raw bits. */
export type HostArray<
  T extends DType = DType,
  B extends ArrayBufferLike = ArrayBufferLike,
> = HostArrays<B>[T];

/** Any TypedArray that has an element type. */
export type TypedArray = HostArray | Uint8ClampedArray;

/** One element of `T` as a JavaScript value. */
export type Scalar<T extends DType = DType> = T extends 'i64' | 'u64'
  ? bigint | number
  : T extends 'bool'
    ? boolean | 0 | 1
    : number;

type NativeDType = Exclude<DType, 'f16' | 'bf16' | 'bool' | 'f8e4m3' | 'f8e5m2'>;

/** The element type of a TypedArray. */
export type DTypeOf<A extends TypedArray> = A extends Uint8ClampedArray
  ? 'u8'
  : { [T in NativeDType]: A extends HostArrays[T] ? T : never }[NativeDType];

interface HostArrayConstructor<T extends DType> {
  new (length: number): HostArray<T, ArrayBuffer>;
  new (buffer: ArrayBufferLike, byteOffset?: number, length?: number): HostArray<T>;
  readonly BYTES_PER_ELEMENT: number;
  readonly name: string;
}

/** The constructor of each element type's host array. */
export const hostArrayTypes: { readonly [T in DType]: HostArrayConstructor<T> } = {
  f16: Uint16Array,
  bf16: Uint16Array,
  f32: Float32Array,
  f64: Float64Array,
  i8: Int8Array,
  u8: Uint8Array,
  i16: Int16Array,
  u16: Uint16Array,
  i32: Int32Array,
  u32: Uint32Array,
  i64: BigInt64Array,
  u64: BigUint64Array,
  bool: Uint8Array,
  f8e4m3: Uint8Array,
  f8e5m2: Uint8Array,
};

/** Every element type. */
export const dtypes: readonly DType[] = Object.freeze(Object.keys(hostArrayTypes) as DType[]);

const dtypeByArrayKind: Readonly<Record<string, DType>> = {
  Float16Array: 'f16',
  Float32Array: 'f32',
  Float64Array: 'f64',
  Int8Array: 'i8',
  Uint8Array: 'u8',
  Uint8ClampedArray: 'u8',
  Int16Array: 'i16',
  Uint16Array: 'u16',
  Int32Array: 'i32',
  Uint32Array: 'u32',
  BigInt64Array: 'i64',
  BigUint64Array: 'u64',
};

const elementSizes = new Map<unknown, number>(
  dtypes.map((dtype) => [dtype, hostArrayTypes[dtype].BYTES_PER_ELEMENT]),
);

export function isDType(value: unknown): value is DType {
  return elementSizes.has(value);
}

export function checkDType(dtype: unknown, argument = 'dtype'): asserts dtype is DType {
  if (!isDType(dtype)) {
    throw new ArgumentError(argument, `one of ${dtypes.join(', ')}`, describe(dtype));
  }
}

/** The size of one element, in bytes. */
export function bytesPerElement(dtype: DType): number {
  const size = elementSizes.get(dtype);
  if (size === undefined) checkDType(dtype);
  return size as number;
}

/** The element type of a TypedArray from any realm; undefined for anything else. */
export function dtypeOf(data: unknown): DType | undefined {
  return types.isTypedArray(data) ? dtypeByArrayKind[data[Symbol.toStringTag]] : undefined;
}

/** Whether `data` is a TypedArray whose bytes are elements of `dtype` as they stand. */
export function holds<T extends DType>(data: unknown, dtype: T): data is HostArray<T> {
  const own = dtypeOf(data);
  return (
    own === dtype || (own !== undefined && own === dtypeByArrayKind[hostArrayTypes[dtype].name])
  );
}
