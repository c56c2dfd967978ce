// The type in which an elementwise function computes, given the common type of its operands.
import {
  type ArrayDType,
  type ComplexType,
  type FloatType,
  type IntegerType,
  isComplex,
  isFloat,
  isInteger,
  type Promote,
  promote,
} from '../dtypes.ts';
import type { NDArray } from '../ndarray.ts';
import type { Operand } from '../operands.ts';

/** The element type of an operand. That of a scalar depends on its value. */
export type TypeOf<A extends Operand> = A extends NDArray<infer T> ? T : ArrayDType;
/** A floating-point type as it is, and for any other the least float that holds its values. */
export type Floating<T extends ArrayDType> = T extends FloatType | ComplexType
  ? T
  : Promote<T, 'f16'>;
/** The type of a true quotient: f64 for integers and bools. */
export type Quotient<T extends ArrayDType> = T extends IntegerType | 'bool' ? 'f64' : T;
/** A number type as it is, and i8 for `bool`. */
export type Numeric<T extends ArrayDType> = T extends 'bool' ? 'i8' : T;

export interface TypeRule {
  /** The kinds that it takes, apart from complex ones, for messages. */
  readonly takes: readonly string[];
  /** Undefined for a type that it does not take. */
  typeFor(common: ArrayDType): ArrayDType | undefined;
}

const ALL = ['bool', 'integer', 'float'];

export const isInexact = (dtype: ArrayDType): dtype is FloatType | ComplexType =>
  isFloat(dtype) || isComplex(dtype);

export const UNCHANGED: TypeRule = { takes: ALL, typeFor: (dtype) => dtype };

export const NO_BOOL: TypeRule = {
  takes: ['integer', 'float'],
  typeFor: (dtype) => (dtype === 'bool' ? undefined : dtype),
};

export const NUMERIC: TypeRule = {
  takes: ALL,
  typeFor: (dtype) => (dtype === 'bool' ? 'i8' : dtype),
};

export const FLOATING: TypeRule = {
  takes: ALL,
  typeFor: (dtype) => (isInexact(dtype) ? dtype : promote(dtype, 'f16')),
};

export const QUOTIENT: TypeRule = {
  takes: ALL,
  typeFor: (dtype) => (isInexact(dtype) ? dtype : 'f64'),
};

export const BITS: TypeRule = {
  takes: ['bool', 'integer'],
  typeFor: (dtype) => (isInexact(dtype) ? undefined : dtype),
};

export const SHIFTED: TypeRule = {
  takes: BITS.takes,
  typeFor: (dtype) => (dtype === 'bool' ? 'i8' : isInteger(dtype) ? dtype : undefined),
};
