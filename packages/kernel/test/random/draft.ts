// A program while it is being written: its names in scope, and the arrays that it has asked for.
import type { DType, HostArray } from '@warpline/core';
import type { Dice } from '@warpline/testkit';
import { ArrayArgument, type Axes, type Extent, type Program, product } from './program.ts';
import { isFloat, Values } from './values.ts';

/**
 * The kinds keep apart the values on which a kernel may round otherwise than JavaScript.
 * - `integer`: never a fraction, but of any size, -0 or NaN.
 * - `number`: does not come from a declared float, so all its arithmetic is exact.
 * - `double`: may come from an f64, so no product of it may reach a sum.
 * - `single`: an f32. The same holds, and each operation goes through `Math.fround`.
 * - `signed`, `unsigned`: a bigint that fits i64, or u64.
 */
export type Kind = 'integer' | 'number' | 'double' | 'single' | 'boolean' | 'signed' | 'unsigned';

export function kindOf(dtype: DType): Kind {
  const kinds = { f64: 'double', bool: 'boolean', i64: 'signed', u64: 'unsigned' };
  return kinds[dtype] ?? (isFloat(dtype) ? 'single' : 'integer');
}

const WIDENING: readonly Kind[] = ['integer', 'number', 'double'];

export function fits(kind: Kind, wanted: Kind): boolean {
  return (
    kind === wanted ||
    (WIDENING.includes(kind) && WIDENING.indexOf(kind) < WIDENING.indexOf(wanted))
  );
}

/** A variable or a member, such as `v1` or `o2.a`. */
export interface Variable {
  readonly name: string;
  readonly kind: Kind;
  readonly isMutable?: boolean;
}

export interface ArrayVariable extends Variable {
  readonly shape: readonly number[];
  /** Where a store converts, the type that it converts to. */
  readonly dtype?: DType;
}

export interface Callable {
  readonly name: string;
  readonly kind: Kind;
  readonly parameters: readonly Kind[];
}

export interface Scope {
  readonly variables: Variable[];
  readonly arrays: ArrayVariable[];
  readonly functions: Callable[];
  /** Statements that may leave this place, such as `continue l3;`. */
  readonly jumps: (() => string)[];
  /** Whether the kernel's parameters are in sight, as they are not in a helper. */
  readonly isInKernel: boolean;
}

export const emptyScope = (isInKernel: boolean): Scope => ({
  variables: [],
  arrays: [],
  functions: [],
  jumps: [],
  isInKernel,
});

/** Elements that each thread has to itself in an array of results. */
export const SLOTS = 24;

export class Draft {
  readonly dice: Dice;
  readonly values: Values;
  readonly grid: Extent;
  readonly block: Extent;
  /** Whether indices may be out of range, and assertions false. */
  readonly mayFail: boolean;
  /** Whether it is mostly arithmetic on numbers whose ranges are narrow. */
  readonly aimsAtRanges: boolean;
  readonly parameters: Record<string, unknown> = {};
  readonly arguments: unknown[] = [];
  readonly buffers: Program['buffers'] = {};
  scope = emptyScope(true);
  #names = 0;
  readonly #results = new Map<DType, { place: (slot: number) => string; used: number }>();

  constructor(dice: Dice, grid: Extent, block: Extent) {
    this.dice = dice;
    this.values = new Values(dice);
    this.grid = grid;
    this.block = block;
    this.mayFail = dice.oneIn(5);
    this.aimsAtRanges = dice.oneIn(2);
  }

  get threads(): number {
    return product(this.grid) * product(this.block);
  }

  name(prefix: string): string {
    return `${prefix}${this.#names++}`;
  }

  /** Calls one of the writers, by weight, until one has something to write. */
  choose(
    ...choices: (readonly [weight: number, write: () => string | undefined | false])[]
  ): string {
    const writers = choices.flatMap(([weight, write]) => Array(weight).fill(write));
    for (;;) {
      const text = this.dice.pick(writers)();
      if (text) return text;
    }
  }

  /** Favours the last of a list, which were declared or tested most recently. */
  recent<T>(list: readonly T[]): T | undefined {
    return this.dice.pick(this.dice.oneIn(2) ? list.slice(-3) : list);
  }

  /** Runs `write` in a scope of its own. */
  nested<T>(write: () => T, changes: Partial<Scope> = {}): T {
    const outer = this.scope;
    const { variables, arrays, functions, jumps, isInKernel } = { ...outer, ...changes };
    this.scope = {
      variables: [...variables],
      arrays: [...arrays],
      functions: [...functions],
      jumps: [...jumps],
      isInKernel,
    };
    const result = write();
    this.scope = outer;
    return result;
  }

  declare(kind: Kind, isMutable = false): string {
    const name = this.name('v');
    this.scope.variables.push({ name, kind, isMutable });
    return name;
  }

  addBuffer(name: string, dtype: DType, data: HostArray, axes?: Axes): ArrayArgument {
    this.buffers[name] = { dtype, data };
    return new ArrayArgument(name, axes);
  }

  addParameter(name: string, spec: unknown, argument: unknown): string {
    this.parameters[name] = spec;
    this.arguments.push(argument);
    return name;
  }

  /** A new flat parameter. */
  addArray(prefix: string, dtype: DType, data: HostArray): string {
    const name = this.name(prefix);
    return this.addParameter(name, `${dtype}*`, this.addBuffer(name, dtype, data));
  }

  /** An element for a result, which no other thread and no other statement writes. */
  result(dtype: DType): string {
    let results = this.#results.get(dtype);
    if (!results || results.used === SLOTS) {
      results = { place: this.#addResults(dtype), used: 0 };
      this.#results.set(dtype, results);
    }
    return results.place(results.used++);
  }

  #addResults(dtype: DType): (slot: number) => string {
    const data = this.values.array(dtype, 1);
    const filled = new (data.constructor as Uint8ArrayConstructor)(this.threads * SLOTS).fill(
      data[0] as number,
    );
    if (!this.dice.oneIn(4)) {
      const name = this.addArray('out', dtype, filled);
      return (slot) => `${name}[id * ${SLOTS} + ${slot}]`;
    }
    const name = this.name('out');
    const axes = { shape: [this.threads, SLOTS], strides: [1, this.threads] };
    this.addParameter(name, `${dtype}[][]`, this.addBuffer(name, dtype, filled, axes));
    return (slot) => `${name}[id][${slot}]`;
  }
}
