// Evenly spaced values. They hold no memory until they are evaluated.
import { ArgumentError } from '@warpline/core';
import { checkBoolean, checkInteger, describe } from '@warpline/core/library';
import { positionsAlong } from '../along-axis.ts';
import { checkDevice, namedArguments } from '../arguments.ts';
import {
  type ArrayDType,
  checkArrayDType,
  type DefaultFloat,
  isComplex,
  isInteger,
  type Promote,
  promote,
} from '../dtypes.ts';
import { currentEngine } from '../engine/engine.ts';
import type { Complex, NDArray } from '../ndarray.ts';
import { type Defaults, fitsInteger, isWeakScalar } from '../operands.ts';
import { apply, cast, complex, scalar, select } from '../primitives.ts';
import type { CreationOptions } from './creation.ts';

/** The options of `arange`. */
export interface ArangeOptions<
  T extends ArrayDType = ArrayDType,
  N extends number | bigint = number | bigint,
> extends CreationOptions<T> {
  /** The end, which is left out. */
  readonly stop?: N | undefined;
  /** By default 1. */
  readonly step?: N | undefined;
}

/** The options of `linspace`. */
export interface LinspaceOptions<T extends ArrayDType = ArrayDType> extends CreationOptions<T> {
  /** How many values. */
  readonly num?: number | undefined;
  /** Whether `stop` is the last value, as it is by default, or the one that would follow that. */
  readonly endpoint?: boolean | undefined;
}

type Real = number | bigint;

function checkFinite(value: unknown, argument: string): Real {
  if (typeof value === 'bigint' || Number.isFinite(value)) return value as Real;
  throw new ArgumentError(argument, 'a finite number or a bigint', describe(value));
}

function checkFit(dtype: ArrayDType, value: Real, argument: string): void {
  if (!isInteger(dtype) || fitsInteger(dtype, value)) return;
  throw new ArgumentError(argument, `a value of ${dtype}`, `${value}`);
}

const isWhole = (value: Real): boolean => typeof value === 'bigint' || Number.isInteger(value);

function lengthOfRange(start: Real, stop: Real, step: Real): number {
  let length = Math.ceil((Number(stop) - Number(start)) / Number(step));
  if ([start, stop, step].every(isWhole)) {
    const by = BigInt(step);
    length = Number((BigInt(stop) - BigInt(start) + by - (by > 0 ? 1n : -1n)) / by);
  }
  return checkInteger(Math.max(length, 0), 'The length of the range');
}

/** `start + i × step` for each `i` below `length`. */
function progression(
  dtype: 'i32' | 'i64' | 'f64',
  length: number,
  start: Real,
  step: Real,
): NDArray {
  const steps = apply('multiply', cast(positionsAlong(1, 0, length), dtype), scalar(dtype, step));
  return apply('add', steps, scalar(dtype, start));
}

/**
 * The values from `start` up to `stop`, which is left out, `step` apart. With one number they go from 0
 * up to that. Numbers make floats, as everywhere; for indices, give an integer `dtype` or bigints.
 */
export function arange<
  N extends number | bigint,
  F extends DefaultFloat = 'f64',
  T extends ArrayDType = N extends bigint ? 'i64' : F,
>(
  this: Defaults<F>,
  start: N,
  stop?: number | bigint | null | ArangeOptions<T>,
  step?: number | bigint | ArangeOptions<T>,
  options?: CreationOptions<T>,
): NDArray<NoInfer<T>> {
  const named = namedArguments([stop, step, options], ['stop', 'step'], ['dtype', 'device']);
  checkDevice(named.device);
  const given = checkFinite(start, 'start');
  const hasStop = named.stop !== undefined && named.stop !== null;
  const [first, end] = hasStop ? [given, checkFinite(named.stop, 'stop')] : [0, given];
  const by = checkFinite(named.step ?? 1, 'step');
  if (Number(by) === 0) throw new ArgumentError('step', 'other than 0', '0');
  const usual = typeof given === 'bigint' ? 'i64' : currentEngine().defaultDType;
  const dtype = checkArrayDType(named.dtype ?? usual) as T;
  if (dtype === 'bool') throw new ArgumentError('dtype', 'a numeric type', "'bool'");
  const length = lengthOfRange(first, end, by);

  if (isWhole(first) && isWhole(by)) {
    const last = BigInt(first) + BigInt(Math.max(length - 1, 0)) * BigInt(by);
    if (length > 0)
      for (const each of [first, last]) checkFit(dtype, each, 'Each value of the range');
    const fits = (type: 'i32' | 'i64'): boolean =>
      fitsInteger(type, first) && fitsInteger(type, last);
    if (isInteger(dtype) || fits('i64')) {
      // Integers wrap, so the sums are right wherever the type of the result holds them.
      const [type, bits] = fits('i32') ? (['i32', 32] as const) : (['i64', 64] as const);
      const wrap = (value: Real): bigint => BigInt.asIntN(bits, BigInt(value));
      return cast(progression(type, length, wrap(first), wrap(by)), dtype);
    }
  }
  if (isInteger(dtype)) {
    throw new ArgumentError('start and step', `whole numbers, for ${dtype}`, `${first} and ${by}`);
  }
  // As in NumPy, the spacing is that of the first two values once they are rounded.
  const spacing = length > 1 ? Number(first) + Number(by) - Number(first) : 0;
  return cast(progression('f64', length, first, spacing), dtype);
}

function checkEnd(value: unknown, argument: string): Complex {
  if (isWeakScalar(value)) return typeof value === 'object' ? value : { re: Number(value), im: 0 };
  throw new ArgumentError(argument, 'a number or { re, im }', describe(value));
}

function spaced(start: number, stop: number, num: number, endpoint: boolean): NDArray {
  const intervals = Math.max(endpoint ? num - 1 : num, 1);
  const values = progression('f64', num, start, (stop - start) / intervals);
  const isLast = apply('equal', positionsAlong(1, 0, num), endpoint ? intervals : num);
  return select(isLast, scalar('f64', stop), values);
}

/** `num` evenly spaced values from `start` to `stop`, computed in f64. An integer `dtype` rounds down. */
export function linspace<
  A extends number | Complex,
  B extends number | Complex,
  F extends DefaultFloat = 'f64',
  T extends ArrayDType = [A | B] extends [number] ? F : Promote<F, 'c64'>,
>(
  this: Defaults<F>,
  start: A,
  stop: B,
  num: number | LinspaceOptions<T>,
  options?: LinspaceOptions<T>,
): NDArray<NoInfer<T>> {
  const named = namedArguments([num, options], ['num'], ['endpoint', 'dtype', 'device']);
  checkDevice(named.device);
  const [from, to] = [checkEnd(start, 'start'), checkEnd(stop, 'stop')];
  const length = checkInteger(named.num, 'num');
  const endpoint = checkBoolean(named.endpoint ?? true, 'endpoint');
  const { defaultDType } = currentEngine();
  const hasParts = typeof start === 'object' || typeof stop === 'object';
  const usual = hasParts ? promote(defaultDType, 'c64') : defaultDType;
  const dtype = checkArrayDType(named.dtype ?? usual) as T;
  const re = spaced(from.re, to.re, length, endpoint);
  if (hasParts) {
    if (!isComplex(dtype)) throw new ArgumentError('dtype', 'complex, as an end is', `'${dtype}'`);
    return cast(complex(re, spaced(from.im, to.im, length, endpoint)), dtype);
  }
  if (length > 0) checkFit(dtype, Math.floor(from.re), 'start');
  if (length > 1) {
    const last = endpoint ? to.re : from.re + (length - 1) * ((to.re - from.re) / length);
    checkFit(dtype, Math.floor(last), 'The last value');
  }
  return cast(isInteger(dtype) ? apply('floor', re) : re, dtype);
}
