// Pointwise operations on bounded tensors.
import * as tensors from './bounded.ts';
import { broadcast } from './case.ts';
import { FORMATS, type Format, inner } from './formats.ts';
import { BINARY, COMPARISONS, LIBRARY_ROUNDINGS, SLOPES, UNARY, type Unary } from './functions.ts';

type Bounded = tensors.Bounded;
// Vitest reads an imported name through a getter at each use, which inner loops cannot afford.
const { bounded, forget, put, putRange, scalar, spreadOffsets } = tensors;
const F32_UNIT = FORMATS.f32.unit;

/** Adds the error of rounding to an element. An infinity from finite operands may be an overflow. */
function round(y: Bounded, at: number, relative: number, format: Format, wasFinite: boolean): void {
  const value = y.values[at];
  const error = y.errors[at];
  if (Number.isFinite(value)) {
    const more = relative * (Math.abs(value) + error + format.leastNormal * 2);
    put(y, at, value, error + more, format);
  } else if (format.isInner && wasFinite && !Number.isNaN(value)) forget(y, at);
}

function putHull(y: Bounded, at: number, a: number, b: number, c: number, d: number): void {
  const low = Math.min(a, b, c, d);
  const isMixed =
    Number.isNaN(low) &&
    !(Number.isNaN(a) && Number.isNaN(b) && Number.isNaN(c) && Number.isNaN(d));
  if (isMixed) forget(y, at);
  else putRange(y, at, low, Math.max(a, b, c, d));
}

export function unary(unaryFunction: Unary, x: Bounded, format: Format): Bounded {
  const { f, roundings, term, steepest, breaks } = unaryFunction;
  const y = bounded(x.shape);
  const relative = roundings * format.unit;
  const needsSign = !x.hasSignedZeros && f(0) !== f(-0);
  for (let at = 0; at < y.values.length; at++) {
    const value = x.values[at];
    const error = x.errors[at];
    const low = value - error;
    const high = value + error;
    if (error === Infinity || breaks?.(low, high) || (needsSign && low <= 0 && high >= 0)) {
      forget(y, at);
      continue;
    }
    if (error === 0 || steepest) {
      y.values[at] = f(value);
      y.errors[at] = error && steepest * error;
    } else {
      const first = f(low);
      putHull(y, at, first, f(high), low < 0 && high > 0 ? f(0) : first, first);
    }
    if (roundings === 0) continue;
    const wasFinite = Number.isFinite(value);
    if (term && Number.isFinite(y.values[at])) y.errors[at] += relative * term(value);
    round(y, at, relative, format, wasFinite);
  }
  return y;
}

const ROUNDINGS = { divide: 4, pow: LIBRARY_ROUNDINGS };

/** Whether the extremes of `name` over the operands' ranges may lie elsewhere than at the corners. */
function jumps(name: string, a: number, da: number, b: number, db: number): boolean {
  if (name === 'divide') return db > 0 && Math.abs(b) <= db;
  if (name === 'pow') {
    if (!Number.isFinite(b)) return Math.abs(Math.abs(a) - 1) <= da;
    return db > 0 ? !(a - da > 0) : Math.abs(a) <= da && b <= 0;
  }
  if (name !== 'remainder') return false;
  const most = (Math.abs(a) + da) / (Math.abs(b) - db);
  const least = Math.max(Math.abs(a) - da, 0) / (Math.abs(b) + db);
  return Math.floor(least * (1 - 2 ** -50)) !== Math.floor(most * (1 + 2 ** -50));
}

/** `format` is the result's. A sum or a product that is exact in f32 gets no error. */
export function binary(name: string, a: Bounded, other: Bounded | number, format: Format): Bounded {
  const b = typeof other === 'number' ? scalar(other) : other;
  const y = bounded(broadcast(a.shape, b.shape));
  const [inA, inB] = [spreadOffsets(a.shape, y.shape), spreadOffsets(b.shape, y.shape)];
  const f = BINARY[name];
  const relative = (ROUNDINGS[name] ?? 1) * format.unit;
  const sign = name === 'add' ? 1 : name === 'subtract' ? -1 : 0;
  const isProduct = name === 'multiply';
  const picks = ['min', 'max', 'and', 'or', 'remainder'].includes(name);
  const isSingle = format.unit === F32_UNIT;
  const mayBeExact = isSingle ? !(name in ROUNDINGS) : picks;
  const divides = name === 'divide' && !b.hasSignedZeros;
  const raises = name === 'pow' && !a.hasSignedZeros;
  const [{ values: av, errors: ae }, { values: bv, errors: be }, { values, errors }] = [a, b, y];
  const { largest, leastNormal } = format;
  for (let at = 0; at < values.length; at++) {
    const p = av[inA[at]];
    const dp = ae[inA[at]];
    const q = bv[inB[at]];
    const dq = be[inB[at]];
    const wasFinite = Number.isFinite(p) && Number.isFinite(q);
    if (dp + dq === Infinity || (divides && q === 0) || (raises && p === 0 && q % 2 === -1)) {
      forget(y, at);
      continue;
    }
    if (wasFinite && (sign !== 0 || isProduct)) {
      const value = isProduct ? p * q : p + sign * q;
      const error = isProduct ? dp * (Math.abs(q) + dq) + dq * Math.abs(p) : dp + dq;
      const size = Math.abs(value) + error;
      values[at] = value;
      if (size < largest / 2) {
        const isExact = error === 0 && isSingle && Math.fround(value) === value;
        errors[at] = isExact ? 0 : error + relative * (size + 2 * leastNormal);
        continue;
      }
      if (Number.isFinite(value)) errors[at] = error;
      else if (dp > Math.abs(p) / 4 || dq > Math.abs(q) / 4) forget(y, at);
    } else if (dp + dq === 0) y.values[at] = f(p, q);
    else if (jumps(name, p, dp, q, dq)) forget(y, at);
    else {
      // Adding an error of 0 would lose the sign of -0.
      const highP = dp === 0 ? p : p + dp;
      const highQ = dq === 0 ? q : q + dq;
      const first = f(p - dp, q - dq);
      const last = f(highP, highQ);
      if (dq > 0) putHull(y, at, first, last, f(p - dp, highQ), f(highP, q - dq));
      else putHull(y, at, first, last, name === 'pow' && Math.abs(p) < dp ? 0 : last, last);
    }
    const value = y.values[at];
    const isExact = y.errors[at] === 0 && mayBeExact && (!isSingle || Math.fround(value) === value);
    if (!isExact || !Number.isFinite(value)) round(y, at, relative, format, wasFinite);
  }
  return y;
}

export function compare(name: string, a: Bounded, b: Bounded): Bounded {
  const y = bounded(broadcast(a.shape, b.shape));
  const [inA, inB] = [spreadOffsets(a.shape, y.shape), spreadOffsets(b.shape, y.shape)];
  const f = COMPARISONS[name];
  for (let at = 0; at < y.values.length; at++) {
    const p = a.values[inA[at]];
    const q = b.values[inB[at]];
    const error = a.errors[inA[at]] + b.errors[inB[at]];
    if (error === Infinity || (error > 0 && Math.abs(p - q) <= error)) putRange(y, at, 0, 1);
    else y.values[at] = f(p, q) ? 1 : 0;
  }
  return y;
}

export function select(condition: Bounded, a: Bounded, b: Bounded, format: Format): Bounded {
  const y = bounded(broadcast(condition.shape, a.shape, b.shape));
  const [inCondition, inA, inB] = [condition, a, b].map((x) => spreadOffsets(x.shape, y.shape));
  for (let at = 0; at < y.values.length; at++) {
    const p = a.values[inA[at]];
    const dp = a.errors[inA[at]];
    const q = b.values[inB[at]];
    const dq = b.errors[inB[at]];
    if (condition.errors[inCondition[at]] > 0) putHull(y, at, p - dp, p + dp, q - dq, q + dq);
    else {
      const isFirst = condition.values[inCondition[at]] !== 0;
      y.values[at] = isFirst ? p : q;
      y.errors[at] = isFirst ? dp : dq;
    }
    // `b` may be an f64.
    const value = y.values[at];
    if (format.unit === F32_UNIT && (y.errors[at] > 0 || Math.fround(value) !== value))
      round(y, at, format.unit, format, false);
  }
  return y;
}

const SIGN: Unary = { f: Math.sign, roundings: 0, breaks: (low, high) => low <= 0 && high >= 0 };

/** The derivatives of the functions that are not activations. */
function derivative(name: string, x: Bounded, format: Format): Bounded {
  const of = (each: string, value = x): Bounded => unary(UNARY[each], value, format);
  const times = (a: Bounded, b: Bounded | number): Bounded => binary('multiply', a, b, format);
  return {
    abs: () => unary(SIGN, x, format),
    negate: () => scalar(-1),
    exp: () => of('exp'),
    log: () => of('reciprocal'),
    sqrt: () => times(binary('pow', x, -0.5, format), 0.5),
    rsqrt: () => times(binary('pow', x, -1.5, format), -0.5),
    reciprocal: () => times(of('reciprocal', times(x, x)), -1),
    sin: () => of('cos'),
    cos: () => times(of('sin'), -1),
    tan: () => of('reciprocal', times(of('cos'), of('cos'))),
    erf: () => times(of('exp', of('negate', times(x, x))), 2 / Math.sqrt(Math.PI)),
  }[name]();
}

export function gradient(name: string, dy: Bounded, x: Bounded, options, format: Format): Bounded {
  const slope =
    name in SLOPES ? unary(SLOPES[name](options), x, format) : derivative(name, x, inner(format));
  const dx = binary('multiply', dy, slope, inner(format));
  for (let at = 0; at < dx.values.length; at++) {
    // A slope of 0 may be a choice or a factor, which differ where dy is not finite.
    const isCutOff = slope.values[at] === 0 && !Number.isFinite(dy.values[at]);
    if (isCutOff || !Number.isFinite(x.values[at])) forget(dx, at);
  }
  return dx;
}
