// A bigint is held in 64 bits. This finds which ones those bits are the whole of.
import type { DType } from '@warpline/core';
import { constantOf, isOneOf, type Operation, type Value } from '../ir/program.ts';
import { refuse } from '../place.ts';
import { candidatesOf, type Definition, type Flow, type Use } from './flow.ts';
import { integers, isWithin } from './range.ts';
import type { Ranges } from './ranges.ts';

const MAY_EXCEED_I64 = 1;
const MAY_EXCEED_U64 = 2;
/** Only its low 64 bits are known. */
const TRUNCATED = MAY_EXCEED_I64 | MAY_EXCEED_U64;

/** The type that a bigint's bits must be read as, or undefined if neither gives its value. */
export type BigIntTypeOf = (value: Value) => 'i64' | 'u64' | undefined;

type FlagsOf = (value: Value) => number;

const ofElement = (dtype: DType): number => (dtype === 'u64' ? MAY_EXCEED_I64 : MAY_EXCEED_U64);

function ofLeaf({ leaf }: Value): number {
  if (leaf?.kind === 'input') return ofElement(leaf.dtype);
  const value = leaf?.kind === 'constant' ? leaf.value : undefined;
  if (typeof value !== 'bigint') return 0;
  return (
    (BigInt.asIntN(64, value) === value ? 0 : MAY_EXCEED_I64) |
    (BigInt.asUintN(64, value) === value ? 0 : MAY_EXCEED_U64)
  );
}

/** The operands of which an operation needs more than the low 64 bits. */
function neededWhole({ name, operands, dtype }: Operation, flagsOf: FlagsOf): readonly Value[] {
  // A count that may be negative shifts to the right.
  const isLeftShift = name === '<<' && !(flagsOf(operands[1] as Value) & MAY_EXCEED_U64);
  if (isLeftShift || name === '**') return operands.slice(1);
  const needsOnlyLowBits = ['+', '-', '*', '&', '|', '^', 'negate', 'select', 'asIntN', 'asUintN'];
  const isMoved = dtype !== undefined || name.startsWith('shuffle');
  return isMoved || needsOnlyLowBits.includes(name) ? [] : operands;
}

export function inferBigInts(flow: Flow, ranges: Ranges): BigIntTypeOf {
  function flagsFor(definition: Definition, flagsOf: FlagsOf): number {
    const { value, operation, uses } = definition;
    if (value.type !== 'bigint') return 0;
    if (operation?.dtype) return ofElement(operation.dtype);
    const name = operation?.name;
    const flags = candidatesOf(definition).map((use) => flagsOf(use.value));
    const [a = 0, b = 0] = flags;
    if (name === 'toBigInt') {
      const range = ranges.at(uses[0] as Use);
      const exceeds = (least: number, greatest: number) =>
        !isWithin(range, integers(least, greatest));
      return (
        (exceeds(-(2 ** 63), 2 ** 63 - 1024) ? MAY_EXCEED_I64 : 0) |
        (exceeds(0, 2 ** 64 - 2048) ? MAY_EXCEED_U64 : 0)
      );
    }
    if (name === 'asIntN') return MAY_EXCEED_U64;
    const known = (at: number) => constantOf((uses[at] as Use).value)?.value;
    if (name === 'asUintN') return known(0) === 64 ? MAY_EXCEED_I64 : 0;
    if (name && isOneOf(name, ['+', '-', '*', '**', '<<', 'negate'])) return TRUNCATED;
    // A negative count shifts the other way, and the least i64 over -1 is one too many.
    if (name === '>>') return b & MAY_EXCEED_U64 ? TRUNCATED : a;
    if (name === '/' && b & MAY_EXCEED_U64) {
      return a & MAY_EXCEED_U64 && (known(1) ?? -1n) === -1n ? TRUNCATED : a | MAY_EXCEED_U64;
    }
    if (name === '/' || name === '%') return a;
    if (name === '&' && !(a & b & MAY_EXCEED_U64)) return a === 0 || b === 0 ? 0 : MAY_EXCEED_I64;
    return flags.reduce((sum, each) => sum | each, 0);
  }

  const flagsOf = flow.solve<number>(0, ofLeaf, flagsFor);
  for (const operation of flow.operations) {
    const whole = neededWhole(operation, flagsOf).filter(({ type }) => type === 'bigint');
    if (!whole.map(flagsOf).includes(TRUNCATED)) continue;
    refuse(
      operation.place,
      'A bigint here may need more than 64 bits. Say which are meant, with BigInt.asIntN(64, x) or BigInt.asUintN(64, x)',
    );
  }
  return (value) => {
    const flags = flagsOf(value);
    return flags === TRUNCATED ? undefined : flags === MAY_EXCEED_I64 ? 'u64' : 'i64';
  };
}
