// Finds the range of each number at each of its uses, by running the program on ranges until they settle.
import type { DType } from '@warpline/core';
import { kindOf, rangeOf as limitsOf } from '@warpline/fusion';
import { isOperator, OPERATORS } from '../ir/operators.ts';
import {
  type Buffer,
  COLLECTIVES,
  type Construct,
  type Instruction,
  isOneOf,
  type Label,
  type Operation,
  SHUFFLES,
  type User,
  type Value,
} from '../ir/program.ts';
import { LARGEST_BLOCK } from '../shape.ts';
import type { BuffersOf } from './buffers.ts';
import type { Flow, Use } from './flow.ts';
import { DECLARED, type KindsOf } from './kinds.ts';
import {
  ANYTHING,
  clamped,
  exactly,
  includes,
  integers,
  isExactInteger,
  NOTHING,
  type Range,
  UINT32,
  union,
  widened,
  withRounding,
} from './range.ts';
import { Facts, refine, refineChecked } from './refine.ts';
import { transfer } from './transfer.ts';

/** After widening, this many passes take back what the loops' conditions rule out. */
const NARROWING_PASSES = 3;

function ofElement(dtype: DType): Range {
  const [least, greatest] = limitsOf(dtype);
  return kindOf(dtype) === 'float' ? ANYTHING : integers(Number(least), Number(greatest));
}

function ofLeaf({ leaf }: Value): Range {
  if (leaf?.kind === 'input') return leaf.bounds ? integers(...leaf.bounds) : ofElement(leaf.dtype);
  return exactly(leaf?.kind === 'constant' ? Number(leaf.value) : 0);
}

/** What holds for some launches, beyond what holds for all. */
export interface Limits {
  /** The ranges of inputs, by name. */
  readonly inputs: ReadonlyMap<string, Range>;
  /** Of any array, which bounds every offset. */
  readonly mostElements: number;
}

/** What reaches a label in one pass. */
interface Arrivals {
  readonly operands: Range[];
  readonly facts: Facts;
}

export class Ranges {
  readonly #flow: Flow;
  readonly #kindsOf: KindsOf;
  readonly #buffersOf: BuffersOf;
  readonly #limits: Limits | undefined;
  readonly #defined = new Map<Value, Range>();
  readonly #used = new Map<User, Range[]>();
  readonly #arrivals = new Map<Label, Arrivals>();
  readonly #tables = new Map<Buffer, Range>();
  /** How many loops are open, and the last that was entered. */
  #depth = 0;
  #latestLoop: Label | undefined;
  #isNarrowing = false;
  #isSettled = false;

  constructor(flow: Flow, kindsOf: KindsOf, buffersOf: BuffersOf, limits?: Limits) {
    this.#limits = limits;
    this.#flow = flow;
    this.#kindsOf = kindsOf;
    this.#buffersOf = buffersOf;
    const pass = (isNarrowing: boolean): boolean => {
      [this.#isNarrowing, this.#isSettled] = [isNarrowing, true];
      this.#run(flow.body, new Facts((value) => this.of(value)));
      return this.#isSettled;
    };
    while (!pass(false));
    for (let count = 0; count < NARROWING_PASSES; count++) pass(true);
    while (!this.#isSettled) pass(false);
  }

  /** At its definition. */
  of(value: Value): Range {
    const { leaf } = value;
    if (!leaf) return this.#defined.get(value) ?? NOTHING;
    return (leaf.kind === 'input' && this.#limits?.inputs.get(leaf.name)) || ofLeaf(value);
  }

  at({ user, at }: Use): Range {
    return this.#used.get(user)?.[at] as Range;
  }

  #define(value: Value, range: Range): void {
    const isDeclared = this.#kindsOf(value) & DECLARED;
    this.#defined.set(value, isDeclared ? { ...withRounding(range), isInteger: false } : range);
  }

  #run(body: readonly Instruction[], first: Facts): void {
    let facts = first;
    for (const each of body) {
      if (each.kind === 'block') {
        facts = this.#block(each, facts);
        continue;
      }
      const operands = each.operands.map((value) => facts.get(value));
      const [a, b] = each.operands as [Value, Value];
      this.#used.set(each, operands);
      if (each.kind === 'jump') this.#arrive(each.label, operands, facts);
      else if (each.kind === 'loop') this.#loop(each, operands, facts);
      else if (each.kind === 'if') {
        const taken = facts.copy();
        refine(taken, a, true, this.#flow, this.#kindsOf);
        this.#run(each.body, taken);
        refine(facts, a, false, this.#flow, this.#kindsOf);
      } else if (each.name === 'check') refineChecked(facts, a, b);
      else if (each.result) this.#define(each.result, this.#resultOf(each, operands));
    }
  }

  #arrive(label: Label, operands: Range[], facts: Facts): void {
    const earlier = this.#arrivals.get(label);
    for (const [value, range] of earlier ? facts.narrowed : []) {
      const other = earlier?.facts.narrowed.get(value);
      if (other) facts.narrowed.set(value, union(range, other));
      else facts.narrowed.delete(value);
    }
    const joined = operands.map((range, at) => union(range, earlier?.operands[at] ?? NOTHING));
    this.#arrivals.set(label, { operands: joined, facts });
  }

  #block({ label, body }: Extract<Construct, { kind: 'block' }>, facts: Facts): Facts {
    this.#arrivals.delete(label);
    this.#run(body, facts);
    const arrivals = this.#arrivals.get(label) as Arrivals;
    for (const [at, phi] of label.phis.entries()) this.#define(phi, arrivals.operands[at] as Range);
    return arrivals.facts;
  }

  /**
   * The jumps back to its start are those of its last round. An outermost or innermost loop settles at
   * once, or each in a sequence would take a pass more. To repeat all would take exponential time.
   */
  #loop({ label, body }: Extract<Construct, { kind: 'loop' }>, first: Range[], facts: Facts): void {
    const repeated = (at: number): Range => this.#arrivals.get(label)?.operands[at] ?? NOTHING;
    const settledBefore = this.#isSettled;
    const isOutermost = this.#depth++ === 0;
    for (let isRepeated = true; isRepeated; ) {
      for (const [at, phi] of label.phis.entries()) {
        const range = union(first[at] as Range, repeated(at));
        this.#define(phi, this.#isNarrowing ? range : widened(this.of(phi), range));
      }
      this.#arrivals.delete(label);
      [this.#isSettled, this.#latestLoop] = [true, label];
      this.#run(body, facts.copy());
      this.#isSettled &&= label.phis.every((phi, at) => includes(this.of(phi), repeated(at)));
      isRepeated =
        !this.#isSettled && !this.#isNarrowing && (isOutermost || this.#latestLoop === label);
    }
    this.#depth--;
    this.#isSettled &&= settledBefore;
  }

  #contentsOf(buffer: Buffer): Range {
    const { elements, dtype } = buffer;
    if (!elements) return ofElement(dtype);
    const range =
      this.#tables.get(buffer) ?? elements.map(Number).map(exactly).reduce(union, NOTHING);
    this.#tables.set(buffer, range);
    return range;
  }

  #resultOf({ name, operands, result, dtype }: Operation, ranges: Range[]): Range {
    const value = result as Value;
    const first = ranges[0] as Range;
    const isDeclared = this.#kindsOf(value) & DECLARED;
    if (value.type !== 'number') return ANYTHING;
    if (name === 'advance' && this.#limits) {
      return clamped(transfer(name, ranges), 0, this.#limits.mostElements);
    }
    if (isOperator(name)) {
      const isRounded = isDeclared && OPERATORS[name].category === 'arithmetic';
      return isRounded ? ANYTHING : transfer(name, ranges);
    }
    if (dtype) {
      const contents = this.#buffersOf(operands[0] as Value).map((each) => this.#contentsOf(each));
      return contents.reduce(union, NOTHING);
    }
    if (isOneOf(name, [...SHUFFLES, 'blockMin', 'blockMax'])) return first;
    if (isOneOf(name, COLLECTIVES)) {
      const sum = transfer('*', [first, integers(0, LARGEST_BLOCK[0])]);
      return isExactInteger(sum) ? { ...sum, mayBeMinusZero: false } : ANYTHING;
    }
    return name === 'ballot' ? UINT32 : { ...integers(0, 1 - 2 ** -53), isInteger: false };
  }
}
