// Which of JavaScript's types each value can have, and whether a declared float type bears on it.
import type { DType } from '@warpline/core';
import { kindOf } from '@warpline/fusion';
import { isOperator, OPERATORS } from '../ir/operators.ts';
import { COLLECTIVES, isOneOf, type Operation, SHUFFLES, type Value } from '../ir/program.ts';
import type { BuffersOf } from './buffers.ts';
import { candidatesOf, type Definition, type Flow } from './flow.ts';

export const NUMBER = 1;
export const BOOLEAN = 2;
export const UNDEFINED = 4;
/** It comes from a declared float, so it may differ from JavaScript's value by that type's rounding. */
export const DECLARED = 8;
export const TYPES = NUMBER | BOOLEAN | UNDEFINED;

export type KindsOf = (value: Value) => number;

function ofElement(dtype: DType, isLiteral = false): number {
  if (dtype === 'bool') return BOOLEAN;
  return kindOf(dtype) === 'float' && !isLiteral ? NUMBER | DECLARED : NUMBER;
}

function ofLeaf({ leaf }: Value): number {
  if (leaf?.kind === 'input') return ofElement(leaf.dtype, leaf.isLiteral);
  if (leaf?.kind !== 'constant') return 0;
  return leaf.value === undefined ? UNDEFINED : typeof leaf.value === 'boolean' ? BOOLEAN : NUMBER;
}

export function inferKinds(flow: Flow, buffersOf: BuffersOf): KindsOf {
  return flow.solve<number>(0, ofLeaf, (definition: Definition, kindsOf) => {
    const { operation } = definition;
    const all = candidatesOf(definition).reduce((sum, { value }) => sum | kindsOf(value), 0);
    if (!operation || isOneOf(operation.name, [...SHUFFLES, 'select', '&&', '||'])) return all;
    const { name, dtype, operands } = operation;
    if (dtype) {
      const buffers = buffersOf(operands[0] as Value);
      return ofElement(dtype, buffers.length > 0 && buffers.every(({ isLiteral }) => isLiteral));
    }
    const category = isOperator(name) ? OPERATORS[name].category : undefined;
    if (category === 'test') return BOOLEAN;
    const keepsRounding = category ? category !== 'exact' : isOneOf(name, COLLECTIVES);
    return NUMBER | (keepsRounding ? all & DECLARED : 0);
  });
}

/** Whether `kinds` leaves no doubt about which of JavaScript's types a value has. */
export const isOneType = (kinds: number): boolean => (kinds & TYPES & ((kinds & TYPES) - 1)) === 0;

/**
 * On the GPU a boolean is 0 or 1, and `undefined` is NaN. This tells whether a test would then give
 * another answer than in JavaScript, unless it looks at the types of its operands too.
 */
export function dependsOnTypes({ name, operands }: Operation, kindsOf: KindsOf): boolean {
  const [a = 0, b = 0] = operands.map((each) => (each.type === 'number' ? kindsOf(each) : 0));
  if (name === 'isNaN') return (a & UNDEFINED) !== 0;
  if (name === 'isInteger' || name === 'isFinite') return (a & BOOLEAN) !== 0;
  const mixes = (x: number, y: number): boolean => Boolean(x & NUMBER && y & BOOLEAN);
  if (name === '===' && (mixes(a, b) || mixes(b, a))) return true;
  return (name === '==' || name === '===') && (a & b & UNDEFINED) !== 0;
}
