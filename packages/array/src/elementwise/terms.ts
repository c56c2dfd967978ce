// Short names for fusion's scalar operations, in which the formulas of array functions are written.
import { apply, constant, type Node, type OperationName } from '@warpline/fusion';

/** A complex value. */
export type Pair = readonly [re: Node, im: Node];
/** A number takes the type of the node beside it. */
export type Term = Node | number;

const unary = (name: OperationName) => (x: Node) => apply(name, x);
const binary = (name: OperationName) => (a: Term, b: Term) => apply(name, a, b);

export const add = binary('add');
export const sub = binary('subtract');
export const mul = binary('multiply');
export const div = binary('divide');
export const min = binary('min');
export const max = binary('max');
export const copysign = binary('copysign');
export const hypot = binary('hypot');
export const atan2 = binary('atan2');
export const neg = unary('negate');
export const abs = unary('abs');
export const sqrt = unary('sqrt');
export const exp = unary('exp');
export const log = unary('log');
export const log1p = unary('log1p');
export const sin = unary('sin');
export const cos = unary('cos');

export const eq = binary('equal');
export const ne = binary('notEqual');
export const lt = binary('less');
export const le = binary('lessOrEqual');
export const gt = binary('greater');
export const and = binary('and');
export const or = binary('or');
export const not = unary('not');

export const isNan = (x: Node): Node => ne(x, x);
export const isInf = (x: Node): Node => eq(abs(x), Infinity);
export const isBounded = (x: Node): Node => lt(abs(x), Infinity);

/** `a` where `condition` holds, and else `b`. At least one of the two is a node. */
export function pick(condition: Node, a: Term, b: Term): Node {
  return apply('select', condition, a, b);
}

export function pickPair(condition: Node, a: readonly [Term, Term], b: Pair): Pair {
  return [pick(condition, a[0], b[0]), pick(condition, a[1], b[1])];
}

/** A number as a node of the type of `x`. */
export const like = (x: Node, value: number): Node => constant(x.dtype, value);
