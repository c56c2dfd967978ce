// Which of JavaScript's types each value can have, and whether a declared float type bears on it.
import type { DType } from '@warpline/core';
import { kindOf } from '@warpline/fusion';
import { isOperator, OPERATORS } from '../ir/operators.ts';
import {
  COLLECTIVES,
  constant,
  isOneOf,
  type Operation,
  SHUFFLES,
  type Value,
} from '../ir/program.ts';
import { refuse } from '../place.ts';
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

const isOneType = (kinds: number): boolean => (kinds & (kinds - 1)) === 0;

/**
 * On the GPU a boolean is 0 or 1, and `undefined` is NaN. This settles each comparison that the
 * types decide, and refuses what would need the type of a value while the kernel runs.
 */
export function settleTypes(operation: Operation, kindsOf: KindsOf): void {
  const { name, operands, place } = operation;
  const kinds = operands.map((each) => kindsOf(each) & TYPES);
  const [a = 0, b = 0] = kinds;
  const settle = (value: boolean): void => {
    Object.assign(operation, { name: 'truthy', operands: [constant(value)] });
  };
  let isKnown = true;
  if (name === '==' || name === '===') {
    const mixesTypes = name === '===' && ((a | b) & ~UNDEFINED) === (NUMBER | BOOLEAN);
    if (a === UNDEFINED && b === UNDEFINED) settle(true);
    else if (name === '===' && (a & b) === 0) settle(false);
    else isKnown = !mixesTypes && (a & b & UNDEFINED) === 0;
  } else if (name === 'isInteger' || name === 'isFinite' || name === 'isNaN') {
    if ((a & NUMBER) === 0) settle(false);
    else isKnown = (a & (name === 'isNaN' ? UNDEFINED : BOOLEAN)) === 0;
  } else if (name === 'print' || name === 'fail') {
    isKnown = kinds.every(isOneType);
  }
  if (isKnown) return;
  refuse(
    place,
    'This depends on whether a value is a number, a boolean or undefined, and it can be several. Give it one type on every path',
  );
}
