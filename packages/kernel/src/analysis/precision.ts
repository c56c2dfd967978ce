// The float type that holds each number, and that each operation is done in.
import type { DType } from '@warpline/core';
import { isOperator, OPERATORS, ROUNDINGS } from '../ir/operators.ts';
import { COLLECTIVES, isOneOf, type Value } from '../ir/program.ts';
import { candidatesOf, type Definition, type Flow, type Use } from './flow.ts';
import { DECLARED, type KindsOf } from './kinds.ts';
import { EXACT_LIMIT, fitsF32, isExactInteger, isSingle, magnitude, type Range } from './range.ts';
import type { Ranges } from './ranges.ts';

export type FloatType = 'f32' | 'f64';

/** It needs a double. */
const WIDE = 1;
/** It is an f32 that may not be the value that JavaScript has. */
const ROUNDED = 2;

/** Whether it is a literal that would overflow f32, or lose its digits to underflow. */
function isBeyondF32(range: Range): boolean {
  const size = magnitude(range);
  const isNormal = size >= 2 ** -126 && Math.fround(size) < Infinity;
  return isSingle(range) && !fitsF32(range) && !isNormal;
}

export class Precision {
  readonly #kindsOf: KindsOf;
  readonly #ranges: Ranges;
  readonly #flags = new Map<Value, number>();

  constructor(flow: Flow, kindsOf: KindsOf, ranges: Ranges) {
    this.#kindsOf = kindsOf;
    this.#ranges = ranges;
    const ofLeaf = (value: Value): number => this.#flagsOf(value);
    flow.solve<number>(0, ofLeaf, (definition) => this.#flagsFor(definition), this.#flags);
  }

  #flagsOf(value: Value): number {
    const { leaf } = value;
    if (!leaf) return this.#flags.get(value) ?? 0;
    return leaf.kind === 'input' ? this.#ofElement(leaf.dtype) || ROUNDED : WIDE;
  }

  #ofElement(dtype: DType): number {
    return /^(f64|[iu]32|[iu]64)$/.test(dtype) ? WIDE : 0;
  }

  #isDeclared(value: Value): boolean {
    return (this.#kindsOf(value) & DECLARED) !== 0;
  }

  #needsDouble(value: Value, range: Range): boolean {
    return (this.#flagsOf(value) & WIDE) !== 0 && (this.#isDeclared(value) || !fitsF32(range));
  }

  /** The narrowest type that holds a value. */
  typeOf(value: Value): FloatType {
    return this.#needsDouble(value, this.#ranges.of(value)) ? 'f64' : 'f32';
  }

  /** The same at one use, where more may be known. */
  typeAt(use: Use): FloatType {
    return this.#needsDouble(use.value, this.#ranges.at(use)) ? 'f64' : 'f32';
  }

  /** Whether a value is an f32 of a declared type, so that its operation rounds. */
  isDeclaredF32(value: Value): boolean {
    return value.type === 'number' && this.#isDeclared(value) && this.typeOf(value) === 'f32';
  }

  /**
   * A literal that has gone into an f32 was rounded, and must still equal that literal. So a rounded
   * f32 is compared in f32 with anything undeclared but an exact integer. All else is compared exactly.
   */
  roundsComparison([a, b]: readonly Use[]): boolean {
    const rounds = (float: Use, other: Use): boolean => {
      const range = this.#ranges.at(other);
      const isExact = isExactInteger(range) || isBeyondF32(range) || this.#isDeclared(other.value);
      return (
        this.isDeclaredF32(float.value) && (this.#flagsOf(float.value) & ROUNDED) !== 0 && !isExact
      );
    };
    return rounds(a as Use, b as Use) || rounds(b as Use, a as Use);
  }

  /** What an operand adds to the flags of a result that a declared type bears on. */
  #besideDeclared(use: Use, isSelected: boolean): number {
    if (this.#isDeclared(use.value)) return this.#flagsOf(use.value);
    if (this.typeAt(use) === 'f32') return 0;
    const range = this.#ranges.at(use);
    const isHugeLiteral = isSingle(range) && magnitude(range) > EXACT_LIMIT;
    const holdsIntegers = isSelected && range.isInteger && !isHugeLiteral;
    return holdsIntegers || isBeyondF32(range) ? WIDE : ROUNDED;
  }

  #flagsFor(definition: Definition): number {
    const { value, operation } = definition;
    const name = operation?.name ?? 'select';
    if (operation?.dtype) return this.#ofElement(operation.dtype);
    const category = isOperator(name) ? OPERATORS[name].category : undefined;
    const isSum = isOneOf(name, COLLECTIVES) && !/Min|Max/.test(name);
    const isArithmetic = category === 'arithmetic' || isSum;
    const uses = candidatesOf(definition);
    if (this.#isDeclared(value)) {
      const flags = uses.reduce((sum, use) => sum | this.#besideDeclared(use, !isArithmetic), 0);
      return flags | (isArithmetic ? ROUNDED : 0);
    }
    if (isOneOf(name, ['fround', 'f16round', 'sign'])) return 0;
    const isNew = isArithmetic || name === 'random' || name === 'ballot';
    if (isNew || (category === 'exact' && !isOneOf(name, ROUNDINGS))) return WIDE;
    return uses.some((use) => this.typeAt(use) === 'f64') ? WIDE : 0;
  }
}
