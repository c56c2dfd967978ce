// The types that groups of elementwise functions share.
import type { IntegerType, PartType, Promote } from '../dtypes.ts';
import type { NDArray } from '../ndarray.ts';
import type { Operand, Promoted } from '../operands.ts';
import type { Floating, Numeric, TypeOf } from './type-rules.ts';

/** Keeps the element type. */
export type UnaryFunction = <A extends Operand>(x: A) => NDArray<TypeOf<A>>;
/** Keeps the element type, but computes bools as i8. */
export type NumericFunction = <A extends Operand>(x: A) => NDArray<Numeric<TypeOf<A>>>;
/** Computes integers and bools in the least float that holds them. */
export type FloatFunction = <A extends Operand>(x: A) => NDArray<Floating<TypeOf<A>>>;
/** Gives real numbers for complex ones, and keeps any other type. */
export type PartFunction = <A extends Operand>(x: A) => NDArray<PartType<TypeOf<A>>>;
/** Gives a bool for each element. */
export type Predicate = (x: Operand) => NDArray<'bool'>;

/** Gives the common type of two operands, which broadcast. */
export type BinaryFunction = <A extends Operand, B extends Operand>(
  x1: A,
  x2: B,
) => NDArray<Promoted<A, B>>;
/** Gives the common type of two operands, which broadcast, but computes bools as i8. */
export type BinaryNumericFunction = <A extends Operand, B extends Operand>(
  x1: A,
  x2: B,
) => NDArray<Numeric<Promoted<A, B>>>;
/** Gives the least float that holds two operands, which broadcast. */
export type BinaryFloatFunction = <A extends Operand, B extends Operand>(
  x1: A,
  x2: B,
) => NDArray<
  [A, B] extends [NDArray<infer T extends IntegerType>, NDArray<infer U extends IntegerType>]
    ? Promote<Floating<T>, Floating<U>>
    : Floating<Promoted<A, B>>
>;
/** Gives a bool for each pair of elements of two operands, which broadcast. */
export type BinaryPredicate = (x1: Operand, x2: Operand) => NDArray<'bool'>;
