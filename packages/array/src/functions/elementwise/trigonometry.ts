// Circular and hyperbolic functions, in radians, and their inverses.
import * as exponential from '../../elementwise/complex-exponential.ts';
import * as inverses from '../../elementwise/complex-inverses.ts';
import { binary, unary } from '../../elementwise/define.ts';
import type { BinaryFloatFunction, FloatFunction } from '../../elementwise/signatures.ts';
import { FLOATING } from '../../elementwise/type-rules.ts';

/** The sine. */
export const sin: FloatFunction = unary('sin', {
  types: FLOATING,
  real: 'sin',
  complex: exponential.sin,
});

/** The cosine. */
export const cos: FloatFunction = unary('cos', {
  types: FLOATING,
  real: 'cos',
  complex: exponential.cos,
});

/** The tangent. */
export const tan: FloatFunction = unary('tan', {
  types: FLOATING,
  real: 'tan',
  complex: exponential.tan,
});

/** The inverse sine, from -π/2 to π/2. Its cuts are the real axis beyond ±1. */
export const asin: FloatFunction = unary('asin', {
  types: FLOATING,
  real: 'asin',
  complex: inverses.asin,
});

/** The inverse cosine, from 0 to π. Its cuts are the real axis beyond ±1. */
export const acos: FloatFunction = unary('acos', {
  types: FLOATING,
  real: 'acos',
  complex: inverses.acos,
});

/** The inverse tangent, from -π/2 to π/2. Its cuts are the imaginary axis beyond ±i. */
export const atan: FloatFunction = unary('atan', {
  types: FLOATING,
  real: 'atan',
  complex: inverses.atan,
});

/** The angle of the point with y = `x1` and x = `x2`, from -π to π. */
export const atan2: BinaryFloatFunction = binary('atan2', { types: FLOATING, real: 'atan2' });

/** `√(x1² + x2²)`, with no overflow or underflow on the way. */
export const hypot: BinaryFloatFunction = binary('hypot', { types: FLOATING, real: 'hypot' });

/** The hyperbolic sine. */
export const sinh: FloatFunction = unary('sinh', {
  types: FLOATING,
  real: 'sinh',
  complex: exponential.sinh,
});

/** The hyperbolic cosine. */
export const cosh: FloatFunction = unary('cosh', {
  types: FLOATING,
  real: 'cosh',
  complex: exponential.cosh,
});

/** The hyperbolic tangent. */
export const tanh: FloatFunction = unary('tanh', {
  types: FLOATING,
  real: 'tanh',
  complex: exponential.tanh,
});

/** The inverse hyperbolic sine. Its cuts are the imaginary axis beyond ±i. */
export const asinh: FloatFunction = unary('asinh', {
  types: FLOATING,
  real: 'asinh',
  complex: inverses.asinh,
});

/** The inverse hyperbolic cosine. Its cut is the real axis below 1. */
export const acosh: FloatFunction = unary('acosh', {
  types: FLOATING,
  real: 'acosh',
  complex: inverses.acosh,
});

/** The inverse hyperbolic tangent. Its cuts are the real axis beyond ±1. */
export const atanh: FloatFunction = unary('atanh', {
  types: FLOATING,
  real: 'atanh',
  complex: inverses.atanh,
});
