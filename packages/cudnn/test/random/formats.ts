// The element types: their ranges, their rounding and their bits.
import type { TensorDType } from '@warpline/cudnn';

export interface Format {
  /** The most relative error of one rounding. That of f64 includes the reference's own. */
  readonly unit: number;
  readonly largest: number;
  readonly leastNormal: number;
  readonly least: number;
  /** Set inside a composite operation, whose steps may or may not overflow. */
  readonly isInner: boolean;
}

const format = (unit, largest, leastNormal, least): Format => ({
  unit,
  largest,
  leastNormal,
  least,
  isInner: false,
});

export const FORMATS = {
  f16: format(2 ** -11, 65504, 2 ** -14, 2 ** -24),
  bf16: format(2 ** -8, 255 * 2 ** 120, 2 ** -126, 2 ** -133),
  f32: format(2 ** -24, (2 ** 24 - 1) * 2 ** 104, 2 ** -126, 2 ** -149),
  f64: format(2 ** -51, Number.MAX_VALUE, 2 ** -1022, 4 * Number.MIN_VALUE),
};

export const FLOATS = ['f16', 'bf16', 'f32', 'f64'] as const;
export const DTYPES = [...FLOATS, 'i8', 'u8', 'i32', 'i64', 'bool'] as const;
export const BYTES = { f16: 2, bf16: 2, f32: 4, f64: 8, i8: 1, u8: 1, i32: 4, i64: 8, bool: 1 };

export const isFloat = (dtype: TensorDType): boolean => dtype in FORMATS;
export const isHalf = (dtype: TensorDType): boolean => BYTES[dtype] === 2;
/** The format of a value of this type between operations. */
export const formatOf = (dtype: TensorDType): Format => FORMATS[dtype === 'f64' ? 'f64' : 'f32'];
export const inner = (outer: Format): Format => ({ ...outer, isInner: true });

const double = new Float64Array(1);
const doubleWords = new Uint32Array(double.buffer);
const single = new Float32Array(1);
const singleWord = new Uint32Array(single.buffer);

/** Adding and subtracting a number whose last place is the format's rounds to nearest even. */
function halfRounder({ unit, largest, least }: Format) {
  const shifts = Float64Array.from(
    { length: 2048 },
    (_, field) => 1.5 * 2 ** 52 * Math.max(2 * unit * 2 ** Math.min(field - 1023, 200), least),
  );
  return (x: number): number => {
    double[0] = x;
    const shift = shifts[(doubleWords[1] >>> 20) & 2047];
    const rounded = x + shift - shift;
    return rounded === 0 ? x * 0 : Math.abs(rounded) > largest ? x * Infinity : rounded;
  };
}

function integerRounder(least: number, most: number) {
  return (x: number): number => {
    if (Number.isNaN(x)) return 0;
    const up = Math.round(x);
    return Math.min(Math.max(up - x === 0.5 && up % 2 !== 0 ? up - 1 : up, least), most) + 0;
  };
}

/** The conversion to each type. The largest i64 appears as 2 ** 63. */
export const ROUND: Record<TensorDType, (x: number) => number> = {
  f16: halfRounder(FORMATS.f16),
  bf16: halfRounder(FORMATS.bf16),
  f32: Math.fround,
  f64: (x) => x,
  i8: integerRounder(-128, 127),
  u8: integerRounder(0, 255),
  i32: integerRounder(-(2 ** 31), 2 ** 31 - 1),
  i64: integerRounder(-(2 ** 63), 2 ** 63),
  bool: (x) => (x === 0 ? 0 : 1),
};

const HALF_VALUES = {
  f16: Float32Array.from({ length: 65536 }, (_, bits) => {
    const [field, fraction] = [(bits >> 10) & 31, bits & 1023];
    const finite = field === 0 ? fraction * 2 ** -24 : (1024 + fraction) * 2 ** (field - 25);
    return (bits >> 15 ? -1 : 1) * (field < 31 ? finite : fraction ? Number.NaN : Infinity);
  }),
  bf16: new Float32Array(Uint32Array.from({ length: 65536 }, (_, bits) => bits << 16).buffer),
};

function halfBits(dtype: TensorDType, x: number): number {
  if (Number.isNaN(x)) return 0x7fff;
  single[0] = x;
  const word = singleWord[0];
  if (dtype === 'bf16') return word >>> 16;
  const size = Math.abs(x);
  const normal = size === Infinity ? 0x7c00 : ((word & 0x7fffffff) >>> 13) - (112 << 10);
  return ((word >>> 16) & 0x8000) | (size < 2 ** -14 ? size * 2 ** 24 : normal);
}

const ARRAYS = {
  ...{ f16: Uint16Array, bf16: Uint16Array, f32: Float32Array, f64: Float64Array },
  ...{ i8: Int8Array, u8: Uint8Array, i32: Int32Array, i64: BigInt64Array, bool: Uint8Array },
};

/** The array of a tensor, `byteOffset` into its guard bands. */
export interface Region {
  readonly bytes: Uint8Array;
  readonly byteOffset: number;
}

function elementsOf(dtype: TensorDType, { bytes, byteOffset }: Region) {
  const length = Math.floor((bytes.length - byteOffset) / BYTES[dtype]);
  return new ARRAYS[dtype](bytes.buffer, bytes.byteOffset + byteOffset, length);
}

/** Writes values that the type holds exactly. */
export function scatter(dtype: TensorDType, to: Region, offsets: Int32Array, values: Float64Array) {
  const elements = elementsOf(dtype, to);
  const { length } = offsets;
  if (dtype === 'i64') {
    for (let at = 0; at < length; at++)
      elements[offsets[at]] = values[at] < 2 ** 63 ? BigInt(values[at]) : 2n ** 63n - 1n;
  } else if (isHalf(dtype)) {
    for (let at = 0; at < length; at++) elements[offsets[at]] = halfBits(dtype, values[at]);
  } else for (let at = 0; at < length; at++) elements[offsets[at]] = values[at];
}

export function gather(dtype: TensorDType, from: Region, offsets: Int32Array): Float64Array {
  const elements = elementsOf(dtype, from);
  const table = HALF_VALUES[dtype];
  const values = new Float64Array(offsets.length);
  if (table) for (let at = 0; at < values.length; at++) values[at] = table[elements[offsets[at]]];
  else for (let at = 0; at < values.length; at++) values[at] = Number(elements[offsets[at]]);
  return values;
}
