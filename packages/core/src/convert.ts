import { checkOptions } from './checks.ts';
import type { DType, HostArray, TypedArray } from './dtype.ts';
import { checkDType, dtypeOf, holds, hostArrayTypes } from './dtype.ts';
import { ArgumentError, describe } from './errors.ts';
import { minifloatOf } from './minifloat.ts';
import { scalarCodec } from './scalars.ts';

/** Values on the host: a TypedArray or a plain array. */
export type HostData = TypedArray | readonly (number | bigint | boolean)[];

/** Options of {@link convert}. */
export interface ConvertOptions {
  /** The element type of `data`, where that holds raw bits: `'f16'` for a `Uint16Array`, say. */
  readonly from?: DType | undefined;
}

/** A wide integer as a double that rounds to any narrower float as the integer itself would. */
function roundToOdd(value: bigint): number {
  const magnitude = value < 0n ? -value : value;
  if (magnitude < 2n ** 53n) return Number(value);
  const odd = Number(magnitude & 0x7ffn ? (magnitude & ~0x7ffn) | 0x800n : magnitude);
  return value < 0n ? -odd : odd;
}

/** Maps a value to what is stored for it, or to undefined where `dtype` cannot hold it. */
function encoderFor(dtype: DType): (value: number | bigint) => number | bigint | undefined {
  if (dtype === 'bool') return (value) => (value ? 1 : 0);
  if (dtype === 'f64') return Number;
  const round = dtype === 'f32' ? Math.fround : minifloatOf(dtype)?.encode;
  if (round) return (value) => round(typeof value === 'bigint' ? roundToOdd(value) : value);
  const { accepts } = scalarCodec(dtype);
  const store = dtype === 'i64' || dtype === 'u64' ? BigInt : Number;
  return (value) => {
    if (typeof value === 'number' && !Number.isInteger(value)) return undefined;
    const stored = store(value);
    return accepts(stored) ? stored : undefined;
  };
}

function checkHostData(data: unknown, argument: string): asserts data is HostData {
  if (!Array.isArray(data) && dtypeOf(data) === undefined) {
    throw new ArgumentError(argument, 'a TypedArray or an array of numbers', describe(data));
  }
}

/**
 * Converts values to a new array of another element type. Floats round to nearest, ties to even;
 * the 8-bit floats saturate. A value that an integer type cannot hold exactly is an error.
 *
 * @example
 * const bits = convert([0.1, 0.2], 'f16'); // Uint16Array
 * convert(bits, 'f32', { from: 'f16' }); // Float32Array
 */
export function convert<T extends DType>(
  data: HostData,
  dtype: T,
  options: ConvertOptions = {},
): HostArray<T, ArrayBuffer> {
  checkHostData(data, 'data');
  checkDType(dtype);
  checkOptions(options, 'options', ['from']);
  const { from } = options;
  if (from !== undefined) {
    checkDType(from, 'from');
    checkHolds(data, from, 'data');
  }
  const decode = from && minifloatOf(from)?.decode;
  const encode = encoderFor(dtype);
  const result = new hostArrayTypes[dtype](data.length);
  for (let index = 0; index < data.length; index++) {
    const given: unknown = data[index];
    const value = decode ? decode(given as number) : typeof given === 'boolean' ? +given : given;
    const stored =
      typeof value === 'number' || typeof value === 'bigint' ? encode(value) : undefined;
    if (stored === undefined) {
      throw new ArgumentError(`data[${index}]`, scalarCodec(dtype).expected, describe(value));
    }
    result[index] = stored;
  }
  return result;
}

export function checkHolds(data: unknown, dtype: DType, argument: string): void {
  if (!holds(data, dtype)) {
    const expected = `a ${hostArrayTypes[dtype].name}, which holds ${dtype}`;
    throw new ArgumentError(argument, expected, describe(data));
  }
}

/**
 * Data for a new array, and its element type: `dtype`, or else the TypedArray's own. Data that
 * already holds that type is taken as it stands, with no copy; anything else is converted.
 */
export function toHostArray(
  data: HostData,
  dtype: DType | undefined,
): { dtype: DType; elements: HostArray } {
  checkHostData(data, 'data');
  const wanted = dtype ?? dtypeOf(data);
  checkDType(wanted, dtype === undefined ? 'dtype, for a plain array,' : 'dtype');
  const asItStands = holds(data, wanted) && wanted !== 'bool';
  return { dtype: wanted, elements: asItStands ? data : convert(data, wanted) };
}
