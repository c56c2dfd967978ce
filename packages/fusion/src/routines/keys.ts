// Sorts move elements as raw bits, and order them by unsigned keys that they compute from those.
import { bytesPerElement, type DType } from '@warpline/core';
import type { Dialect } from '../scalars/helpers.ts';
import { cType, kindOf } from '../scalars/types.ts';
import type { Scalar } from './plan.ts';

export interface KeyOrder {
  /** How many of a key's low bytes can differ. */
  readonly bytes: number;
  /** The types `Bits` and `Key`, and the function `Key keyOf(Bits bits, Key order)`. */
  definitions(dialect: Dialect): string;
  /** What to pass to `keyOf` as `order`. */
  readonly order: Scalar;
}

/** The bits of the greatest magnitude that is not NaN. */
const GREATEST: Readonly<Partial<Record<DType, string>>> = {
  f8e4m3: '0x7e',
  f8e5m2: '0x7c',
  f16: '0x7c00',
  bf16: '0x7f80',
  f32: '0x7f800000',
  f64: '0x7ff0000000000000',
};

/** On a GPU, adding 0 turns -0 into +0 and any NaN into 0x7fffffff, in one instruction. */
const GPU_F32_KEY = `asm("add.rn.f32 %0, %0, 0f00000000;" : "+r"(bits));
  return bits ^ ((Key)((int)bits >> 31) | 0x80000000u) ^ order;`;

/** The unsigned type of the same size. */
export function bitsType(dtype: DType): DType {
  return `u${8 * bytesPerElement(dtype)}` as DType;
}

const keyType = (dtype: DType): 'u32' | 'u64' => (bytesPerElement(dtype) === 8 ? 'u64' : 'u32');

function define(dtype: DType, dialect: Dialect, body: string): string {
  return `typedef ${cType(bitsType(dtype))} Bits;
    typedef ${cType(keyType(dtype))} Key;
    static ${dialect === 'cuda' ? '__device__ ' : ''}inline Key keyOf(Bits bits, Key order) {
      ${body}
    }`;
}

/** The order of values, in which any NaN is greatest and the zeros are equal. */
export function valueOrder(dtype: DType, descending: boolean): KeyOrder {
  const bytes = bytesPerElement(dtype);
  const ones = (1n << BigInt(8 * bytes)) - 1n;
  const sign = `((Key)1 << ${8 * bytes - 1})`;
  const body = {
    bool: 'return (Key)(bits != 0) ^ order;',
    unsigned: 'return bits ^ order;',
    signed: `return bits ^ ${sign} ^ order;`,
    float: `const Key sign = ${sign}, size = bits & (sign - 1), negative = (Key)0 - (bits >> ${8 * bytes - 1});
      return (size > ${GREATEST[dtype]} ? sign | (sign - 1) : sign + ((size ^ negative) - negative)) ^ order;`,
  }[kindOf(dtype)];
  const onGpu =
    dtype === 'f32' ? `#ifdef __CUDA_ARCH__\n${GPU_F32_KEY}\n#else\n${body}\n#endif` : body;
  const flip = descending ? ones : 0n;
  return {
    bytes,
    definitions: (dialect) => define(dtype, dialect, dialect === 'cuda' ? onGpu : body),
    order: { dtype: keyType(dtype), value: bytes === 8 ? flip : Number(flip) },
  };
}

/** The order of indices, in which all those outside [0, length) are equal and come last. */
export function indexOrder(dtype: DType, length: number): KeyOrder {
  const limit = dtype === 'i32' ? Math.min(length, 2 ** 31) : length;
  return {
    bytes: Math.ceil(limit.toString(2).length / 8),
    definitions: (dialect) => define(dtype, dialect, 'return bits < order ? bits : order;'),
    order: { dtype: keyType(dtype), value: limit },
  };
}
