// The functions of `np.fft`, whose types and descriptions are in `Fft`. This file exports nothing else.
import { ArgumentError } from '@warpline/core';
import {
  checkInteger,
  checkOneOf,
  checkOptions,
  describe,
  type Shape,
  showShape,
} from '@warpline/core/library';
import { positionsAlong, sizeOf } from '../along-axis.ts';
import { checkDevice } from '../arguments.ts';
import { type FloatType, isComplex } from '../dtypes.ts';
import { currentEngine } from '../engine/engine.ts';
import { conj } from '../functions/elementwise/complex-parts.ts';
import { roll } from '../functions/repeating.ts';
import type { ArrayType, Operation } from '../graph/node.ts';
import { checkOnGpu } from '../libraries/calls.ts';
import { cufft } from '../libraries/cufft.ts';
import type { NDArray } from '../ndarray.ts';
import { checkArray, checkAxes, checkAxis, checkShape } from '../operands.ts';
import { apply, cast, derive, select } from '../primitives.ts';
import { halfLength } from './calls.ts';
import type {
  FftNorm,
  FftnOptions,
  FftOptions,
  FrequencyOptions,
  ShiftOptions,
} from './namespace.ts';
import { complexTransform, fromReal, type Request, toReal } from './transforms.ts';

const NORMS: readonly FftNorm[] = ['backward', 'ortho', 'forward'];
const FLOATS: readonly FloatType[] = ['f16', 'bf16', 'f32', 'f64'];
const ONE_AXIS_OPTIONS = ['n', 'axis', 'norm'];

/** One direction of one kind of transform. */
interface Kind {
  readonly input: 'any' | 'real' | 'half';
  readonly isBackward: boolean;
  compute(x: NDArray, request: Request): NDArray;
}

const FORWARD: Kind = { input: 'any', isBackward: false, compute: complexTransform };
const BACKWARD: Kind = { ...FORWARD, isBackward: true };
const FROM_REAL: Kind = { input: 'real', isBackward: false, compute: fromReal };
const TO_REAL: Kind = { input: 'half', isBackward: true, compute: toReal };

function defaultLength(x: NDArray, axis: number, isHalved: boolean): number {
  const size = sizeOf(x, axis);
  if (size > Number(isHalved)) return isHalved ? 2 * (size - 1) : size;
  const expected = `an array with ${isHalved ? '2 elements' : '1 element'} or more along axis ${axis}, unless a length is given`;
  throw new ArgumentError('x', expected, `one of shape ${showShape(x.shape)}`);
}

/** `given` has the length of each axis, or nothing for its default. */
function transform(
  name: string,
  kind: Kind,
  x: NDArray,
  axes: Shape,
  given: readonly (number | undefined)[],
  norm: unknown,
): NDArray {
  const { input, isBackward } = kind;
  if (input === 'real' && isComplex(x.dtype)) {
    throw new ArgumentError(`The argument of ${name}`, 'a real array', `one of ${x.dtype}`);
  }
  if (input !== 'any' && axes.length === 0) throw new ArgumentError('axes', 'one or more', 'none');
  const lengths = axes.map(
    (axis, at) => given[at] ?? defaultLength(x, axis, input === 'half' && at === axes.length - 1),
  );
  if (given.some(Boolean)) {
    checkShape(
      x.shape.map((size, axis) => lengths[axes.indexOf(axis)] ?? size),
      'the result',
    );
  }
  const request = {
    axes,
    lengths,
    isBackward,
    norm: checkOneOf(norm ?? 'backward', 'norm', NORMS),
  };
  checkOnGpu(cufft, name);
  return kind.compute(x, request);
}

/** A transform that came to one operation on its argument. */
interface Precedent extends FftOptions {
  readonly argument: ArrayType;
  readonly result: ArrayType;
  readonly operation: Operation;
}

function alongOne(name: string, kind: Kind) {
  // Working a small transform out takes a good part of its time, and a loop repeats the same one.
  let latest: Precedent | undefined;
  return (x: NDArray, options: FftOptions = {}): NDArray => {
    checkOptions(options, 'options', ONE_AXIS_OPTIONS);
    const { dtype, shape } = checkArray(x, 'x');
    const { n, axis = -1, norm } = options;
    const isAlike = latest?.argument.shape === shape && latest.argument.dtype === dtype;
    if (latest && isAlike && latest.n === n && latest.axis === axis && latest.norm === norm) {
      checkOnGpu(cufft, name);
      return derive(latest.result.dtype, latest.result.shape, [x], latest.operation);
    }
    if (shape.length === 0) throw new ArgumentError('x', 'an array with an axis', 'a 0-D one');
    const length = n === undefined || n === null ? undefined : checkInteger(n, 'n', 1);
    const y = transform(name, kind, x, [checkAxis(axis, shape.length)], [length], norm);
    const { source: operation, operands } = y.node;
    if (operation.kind === 'operation' && operands.length === 1 && operands[0] === x.node) {
      const result = { dtype: y.dtype, shape: y.shape };
      latest = { n, axis, norm, argument: { dtype, shape }, result, operation };
    }
    return y;
  };
}

function checkLengths(s: unknown): (number | undefined)[] | undefined {
  if (s === undefined || s === null) return undefined;
  if (!Array.isArray(s)) throw new ArgumentError('s', 'a list of lengths', describe(s));
  return Array.from(s, (each) => (each === -1 ? undefined : checkInteger(each, 'Each of s', 1)));
}

/** `rank` is the number of last axes that it takes by default. */
function alongSeveral(name: string, kind: Kind, rank?: number) {
  return (x: NDArray, options: FftnOptions = {}): NDArray => {
    checkOptions(options, 'options', ['s', 'axes', 'norm']);
    const { ndim, shape } = checkArray(x, 'x');
    const lengths = checkLengths(options.s);
    const count = rank ?? lengths?.length ?? ndim;
    if (!options.axes && count > ndim) {
      throw new ArgumentError(
        'x',
        `an array of ${count} axes or more`,
        `one of shape ${showShape(shape)}`,
      );
    }
    const axes = checkAxes(options.axes ?? [...shape.keys()].slice(ndim - count), ndim, 'axes');
    if (lengths && lengths.length !== axes.length) {
      throw new ArgumentError(
        's',
        `a length for each of ${axes.length} axes`,
        showShape(options.s as Shape),
      );
    }
    return transform(name, kind, x, axes, lengths ?? [], options.norm);
  };
}

export const fft = alongOne('np.fft.fft', FORWARD);
export const fft2 = alongSeveral('np.fft.fft2', FORWARD, 2);
export const fftn = alongSeveral('np.fft.fftn', FORWARD);
export const ifft = alongOne('np.fft.ifft', BACKWARD);
export const ifft2 = alongSeveral('np.fft.ifft2', BACKWARD, 2);
export const ifftn = alongSeveral('np.fft.ifftn', BACKWARD);
export const rfft = alongOne('np.fft.rfft', FROM_REAL);
export const rfft2 = alongSeveral('np.fft.rfft2', FROM_REAL, 2);
export const rfftn = alongSeveral('np.fft.rfftn', FROM_REAL);
export const irfft = alongOne('np.fft.irfft', TO_REAL);
export const irfft2 = alongSeveral('np.fft.irfft2', TO_REAL, 2);
export const irfftn = alongSeveral('np.fft.irfftn', TO_REAL);

export const hfft = alongOne('np.fft.hfft', {
  input: 'half',
  isBackward: false,
  compute: (x, request) => toReal(isComplex(x.dtype) ? conj(x) : x, request),
});

export const ihfft = alongOne('np.fft.ihfft', {
  input: 'real',
  isBackward: true,
  compute: (x, request) => conj(fromReal(x, request)),
});

function frequencies(cycles: NDArray, n: number, options: FrequencyOptions): NDArray {
  checkOptions(options, 'options', ['d', 'dtype', 'device']);
  checkDevice(options.device);
  const { d = 1, dtype = currentEngine().defaultDType } = options;
  if (!Number.isFinite(d) || d === 0)
    throw new ArgumentError('d', 'a finite number other than 0', describe(d));
  return cast(
    apply('multiply', cast(cycles, 'f64'), 1 / (n * d)),
    checkOneOf(dtype, 'dtype', FLOATS),
  );
}

export function fftfreq(n: number, options: FrequencyOptions = {}): NDArray {
  const positions = positionsAlong(1, 0, checkInteger(n, 'n', 1));
  const isPositive = apply('less', positions, Math.ceil(n / 2));
  return frequencies(select(isPositive, positions, apply('subtract', positions, n)), n, options);
}

export function rfftfreq(n: number, options: FrequencyOptions = {}): NDArray {
  return frequencies(positionsAlong(1, 0, halfLength(checkInteger(n, 'n', 1))), n, options);
}

function shift(sign: 1 | -1) {
  return (x: NDArray, options: ShiftOptions = {}): NDArray => {
    checkOptions(options, 'options', ['axes']);
    const axes = checkAxes(options.axes, checkArray(x, 'x').ndim, 'axes');
    if (axes.length === 0) return x;
    return roll(
      x,
      axes.map((axis) => sign * Math.floor(sizeOf(x, axis) / 2)),
      axes,
    );
  };
}

export const fftshift = shift(1);
export const ifftshift = shift(-1);
