// The number formats, from their definitions.

export type Format = 'f64' | 'f32' | 'f16' | 'bf16' | 'f8e4m3' | 'f8e5m2';
export type Storage = Format | 'i32' | 'i64';

/** `leastExponent` is that of the smallest normal number. */
export const FORMATS = {
  f64: { fractionBits: 52, leastExponent: -1022, largest: Number.MAX_VALUE },
  f32: { fractionBits: 23, leastExponent: -126, largest: (2 - 2 ** -23) * 2 ** 127 },
  f16: { fractionBits: 10, leastExponent: -14, largest: 65_504 },
  bf16: { fractionBits: 7, leastExponent: -126, largest: (2 - 2 ** -7) * 2 ** 127 },
  f8e4m3: { fractionBits: 3, leastExponent: -6, largest: 448 },
  f8e5m2: { fractionBits: 2, leastExponent: -14, largest: 57_344 },
} as const;

export const BYTES = { f64: 8, f32: 4, f16: 2, bf16: 2, f8e4m3: 1, f8e5m2: 1, i32: 4, i64: 8 };

export const isFp8 = (dtype: Storage): boolean => BYTES[dtype] === 1;

/** Elements in host memory, read and written as numbers. */
export interface Elements {
  get(index: number): number;
  /** Rounds to nearest, ties to even. The 8-bit floats saturate. */
  set(index: number, value: number): void;
}

/** The value of every bit pattern of a narrow format, and the reverse. */
function narrowCodec(dtype: Format) {
  const { fractionBits, leastExponent, largest } = FORMATS[dtype];
  const sign = 2 ** (8 * BYTES[dtype] - 1);
  const one = 2 ** fractionBits;
  const spacings = Float64Array.from(
    { length: sign / one },
    (_, exponent) => 2 ** (Math.max(exponent - 1, 0) + leastExponent - fractionBits),
  );
  const values = new Float64Array(2 * sign);
  let largestCode = 0;
  for (let code = 0; code < sign; code++) {
    let value = ((code % one) + (code < one ? 0 : one)) * spacings[code >> fractionBits];
    if (value <= largest) largestCode = code;
    else value = code % one === 0 ? Infinity : Number.NaN;
    values[code] = value;
    values[code + sign] = -value;
  }
  const single = new Float32Array(1);
  const bits = new Uint32Array(single.buffer);
  const encodeMagnitude = (magnitude: number): number => {
    const overflow = largestCode + (isFp8(dtype) ? 0 : 1);
    if (magnitude >= 2 * largest) return overflow;
    single[0] = magnitude;
    const binade = Math.min(
      Math.max((bits[0] >>> 23) - 127 - leastExponent, 0),
      spacings.length - 2,
    );
    // Adding 2 ** 52 leaves no bits for a fraction, and so rounds ties to even.
    const units = magnitude / spacings[binade + 1] + 2 ** 52 - 2 ** 52;
    return Math.min(binade * one + units, overflow);
  };
  const encode = (value: number): number =>
    Number.isNaN(value) ? sign - 1 : encodeMagnitude(Math.abs(value)) + (value < 0 ? sign : 0);
  return { values, encode };
}

const NARROW = Object.fromEntries(
  (['f16', 'bf16', 'f8e4m3', 'f8e5m2'] as const).map((dtype) => [dtype, narrowCodec(dtype)]),
);

export function elementsAt(buffer: ArrayBufferLike, byteOffset: number, dtype: Storage): Elements {
  if (dtype === 'i64') {
    const words = new BigInt64Array(buffer, byteOffset);
    return {
      get: (index) => Number(words[index]),
      set(index, value) {
        words[index] = BigInt(value);
      },
    };
  }
  if (dtype in NARROW) {
    const { values, encode } = NARROW[dtype];
    const codes = new (isFp8(dtype) ? Uint8Array : Uint16Array)(buffer, byteOffset);
    return {
      get: (index) => values[codes[index]],
      set(index, value) {
        codes[index] = encode(value);
      },
    };
  }
  const array = new { f64: Float64Array, f32: Float32Array, i32: Int32Array }[dtype](
    buffer,
    byteOffset,
  );
  return {
    get: (index) => array[index],
    set(index, value) {
      array[index] = value;
    },
  };
}
