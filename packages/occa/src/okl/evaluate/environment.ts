import type { Overloads, Token, Tokens, Variable } from '../syntax.ts';
import type { Type } from '../types.ts';
import type { Computation } from './values.ts';

/** Where a variable lives in a frame. */
export interface Slot {
  readonly index: number;
  readonly type: Type;
}

/** Prepares a call of one of the file's own functions, whose statements an expression cannot compile. */
export type HelperCaller = (
  at: Token,
  overloads: Overloads,
  templateArguments: Tokens,
  values: readonly Computation[],
) => Computation;

/** What the code of one function can see while it is being prepared to run on the host. */
export class Environment {
  readonly slots = new Map<Variable, Slot>();
  /** The types that a template's parameters stand for. */
  readonly typeArguments = new Map<Type, Type>();
  /** Supplies the value of a variable that has no slot, if it can. */
  substitute: ((variable: Variable) => Computation | undefined) | undefined;
  /** Whether integers all have 64 bits, as in `#if`. */
  widest = false;
  readonly callHelper: HelperCaller;

  constructor(callHelper: HelperCaller) {
    this.callHelper = callHelper;
  }

  declare(variable: Variable, type: Type): Slot {
    const slot = { index: this.slots.size, type };
    this.slots.set(variable, slot);
    return slot;
  }

  resolve(type: Type): Type {
    return this.typeArguments.get(type) ?? type;
  }
}
