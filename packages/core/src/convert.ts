import { setImmediate } from 'node:timers/promises';
import { checkOptions, checkSignal } from './checks.ts';
import type { DType, HostArray, TypedArray } from './dtype.ts';
import { checkDType, dtypeOf, holds, hostArrayTypes } from './dtype.ts';
import { ArgumentError, describe } from './errors.ts';
import { checkHostIntact } from './memory/lending.ts';
import { minifloatOf } from './minifloat.ts';
import { scalarCodec } from './scalars.ts';

/** Values on the host: a TypedArray or a plain array. */
export type HostData = TypedArray | readonly (number | bigint | boolean)[];

/** How {@link convert}, and a device's `from` and `upload`, read their data. */
export interface ConvertOptions {
  /**
   * The element type that `data` holds. A `Uint16Array` has raw bits with `'f16'`, and integers
   * with `'u16'`. It must be given where `data` could be either: a `Uint16Array` for `f16` or
   * `bf16`, and a `Uint8Array` for an 8-bit float.
   */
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

/** The element type that `data` holds, or undefined for a plain array. Refuses to guess at bits. */
function sourceType(data: HostData, dtype: DType, from: DType | undefined): DType | undefined {
  if (from !== undefined) {
    checkDType(from, 'from');
    checkHolds(data, from, 'data');
    return from;
  }
  const own = dtypeOf(data);
  const received = describe(data);
  if (own !== dtype && minifloatOf(dtype) && holds(data, dtype)) {
    const choice = `'${dtype}' if the data holds raw bits, or '${own}' if it holds integers to convert`;
    throw new ArgumentError('The option `from`', choice, `none, with ${received}`);
  }
  return own;
}

/** So many elements convert in well under a millisecond. */
const CHUNK_LENGTH = 4096;
/** How long a conversion that somebody awaits may keep the event loop from turning. */
const SLICE_MS = 2;

/** A conversion of `data` to a new array, which can be done in slices. It borrows `data`. */
export class Conversion<T extends DType = DType> {
  /** Its elements are set as the conversion goes on. */
  readonly result: HostArray<T, ArrayBuffer>;
  readonly #data: HostData;
  readonly #dtype: T;
  readonly #decode: ((bits: number) => number) | undefined;
  readonly #encode: (value: number | bigint) => number | bigint | undefined;
  #converted = 0;

  /** The arguments must have been checked. `from` is the element type that `data` holds. */
  constructor(data: HostData, dtype: T, from?: DType) {
    this.result = new hostArrayTypes[dtype](data.length);
    this.#data = data;
    this.#dtype = dtype;
    // A Float16Array gives its values, and needs no decoding.
    this.#decode = from && from !== dtypeOf(data) ? minifloatOf(from)?.decode : undefined;
    this.#encode = encoderFor(dtype);
  }

  /** Converts for a moment, and says whether that was all. */
  advance(): boolean {
    const data = this.#data;
    const { length } = this.result;
    if (ArrayBuffer.isView(data)) checkHostIntact(data, length * data.BYTES_PER_ELEMENT);
    const deadline = performance.now() + SLICE_MS;
    do this.#convertTo(Math.min(this.#converted + CHUNK_LENGTH, length));
    while (this.#converted < length && performance.now() < deadline);
    return this.#converted === length;
  }

  /** Converts the rest, and lets the event loop turn between slices. */
  async finish(signal?: AbortSignal): Promise<HostArray<T, ArrayBuffer>> {
    checkSignal(signal);
    while (!this.advance()) {
      await setImmediate();
      signal?.throwIfAborted();
    }
    return this.result;
  }

  /** `finish`, blocking. */
  finishSync(): HostArray<T, ArrayBuffer> {
    this.#convertTo(this.result.length);
    return this.result;
  }

  #convertTo(end: number): void {
    const { result } = this;
    const data = this.#data;
    const decode = this.#decode;
    const encode = this.#encode;
    for (let index = this.#converted; index < end; index++) {
      const given: unknown = data[index];
      const value = decode ? decode(given as number) : typeof given === 'boolean' ? +given : given;
      const stored =
        typeof value === 'number' || typeof value === 'bigint' ? encode(value) : undefined;
      if (stored === undefined) {
        const { expected } = scalarCodec(this.#dtype);
        throw new ArgumentError(`data[${index}]`, expected, describe(value));
      }
      result[index] = stored;
    }
    this.#converted = end;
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
  return new Conversion(data, dtype, sourceType(data, dtype, options.from)).finishSync();
}

export function checkHolds(data: unknown, dtype: DType, argument: string): void {
  if (!holds(data, dtype)) {
    const expected = `a ${hostArrayTypes[dtype].name}, which holds ${dtype}`;
    throw new ArgumentError(argument, expected, describe(data));
  }
}

/** Elements on their way to a device. They are not set until `conversion`, if any, has finished. */
export interface HostElements<T extends DType = DType> {
  readonly dtype: T;
  readonly elements: HostArray<T>;
  readonly conversion?: Conversion<T> | undefined;
}

type HostDataOptions = ConvertOptions & { readonly dtype?: DType | undefined };

/**
 * Data for a new array, and its element type: `dtype`, or else the type that the data holds. Data
 * of that type is taken as it stands, with no copy. Any other comes with its conversion.
 */
export function planHostArray(data: HostData, { dtype, from }: HostDataOptions): HostElements {
  checkHostData(data, 'data');
  if (from !== undefined) checkDType(from, 'from');
  const wanted = dtype ?? from ?? dtypeOf(data);
  checkDType(wanted, dtype === undefined ? 'dtype, for a plain array,' : 'dtype');
  const source = sourceType(data, wanted, from);
  if (source === wanted && wanted !== 'bool') return { dtype: wanted, elements: data as HostArray };
  const conversion = new Conversion(data, wanted, source);
  return { dtype: wanted, elements: conversion.result, conversion };
}

/** `planHostArray`, with the conversion done. */
export function toHostArray(data: HostData, options: HostDataOptions): HostElements {
  const planned = planHostArray(data, options);
  planned.conversion?.finishSync();
  return planned;
}
