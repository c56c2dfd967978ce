// Comparisons of numbers, in the cheapest type that gives JavaScript's answer.
import type { Use } from '../analysis/flow.ts';
import { isExactInteger, isSingle, magnitude } from '../analysis/range.ts';
import type { Forms } from './forms.ts';
import { floatLiteral } from './literals.ts';

export type Relation = '<' | '<=' | '==';

/** The nearest f32 above a number, or with `direction` -1 below it. */
function neighbour(value: number, direction: 1 | -1): number {
  const float = Float32Array.of(value);
  const bits = new Int32Array(float.buffer);
  const isOnWrongSide = ((float[0] as number) - value) * direction < 0;
  if (isOnWrongSide) bits[0] = (bits[0] as number) + (value * direction > 0 ? 1 : -1);
  return float[0] as number;
}

/** Whether the integer forms give the answer: both are exact, or one is well within the other's estimate. */
export function areComparableIntegers({ analysis, estimates }: Forms, a: Use, b: Use): boolean {
  const isTrustedBeside = (use: Use, other: Use): boolean => {
    const range = analysis.ranges.at(other);
    return isExactInteger(range) && magnitude(range) < (estimates.at(use)?.trusted ?? 0);
  };
  return isTrustedBeside(a, b) || isTrustedBeside(b, a);
}

export function spellComparison(forms: Forms, relation: Relation, a: Use, b: Use): string {
  const { precision, ranges } = forms.analysis;
  if (areComparableIntegers(forms, a, b))
    return `${forms.integer(a)} ${relation} ${forms.integer(b)}`;
  const wide = [a, b].filter((use) => precision.typeAt(use) === 'f64');
  const isNarrow = wide.length === 0 || precision.roundsComparison([a, b]);
  // Beside an f32, a constant can give way to the f32 on the proper side of it.
  const [only] = wide;
  const range = only && wide.length === 1 ? ranges.at(only) : undefined;
  const isReplaced = !isNarrow && relation !== '==' && range && isSingle(range) && !range.mayBeNaN;
  const spell = (use: Use): string =>
    isReplaced && use === only
      ? floatLiteral(neighbour(range.least, (use === b) === (relation === '<') ? 1 : -1), 'f32')
      : forms.float(use, isNarrow || isReplaced ? 'f32' : 'f64');
  return `${spell(a)} ${relation} ${spell(b)}`;
}
