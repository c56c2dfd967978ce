// Operators on bigints, which are held as their low 64 bits.
import { cType, spellOperation } from '@warpline/fusion';
import type { Use } from '../analysis/flow.ts';
import { isExactInteger } from '../analysis/range.ts';
import type { OperatorName } from '../ir/operators.ts';
import { constantOf } from '../ir/program.ts';
import { BIGINT_TYPE, type Forms } from './forms.ts';

/** A bigint that fits 64 bits, in the C type that has its value. */
function wholeBigInt(forms: Forms, use: Use): string {
  return `(${cType(forms.analysis.bigIntTypeOf(use.value) ?? 'u64')})${forms.bits(use)}`;
}

function comparison(forms: Forms, relation: string, a: Use, b: Use): string {
  const [x, y] = [a, b].map((use) => wholeBigInt(forms, use));
  const [left, right] = [a, b].map(({ value }) => forms.analysis.bigIntTypeOf(value));
  if (left === right) return `${x} ${relation} ${y}`;
  const unsigned = `${forms.bits(a)} ${relation} ${forms.bits(b)}`;
  return left === 'i64' && relation !== '=='
    ? `${x} < 0 || ${unsigned}`
    : `${left === 'i64' ? x : y} >= 0 && ${unsigned}`;
}

/** A negative count shifts the other way. */
function shift(forms: Forms, isLeft: boolean, a: Use, b: Use): string {
  const type = forms.analysis.bigIntTypeOf(a.value) ?? 'u64';
  const by = (toLeft: boolean, count: string): string => {
    const shifted = spellOperation(toLeft ? 'shiftLeft' : 'shiftRight', type, [
      wholeBigInt(forms, a),
      count,
    ]);
    return `(${BIGINT_TYPE})(${shifted})`;
  };
  const count = forms.bits(b);
  return `${wholeBigInt(forms, b)} < 0 ? ${by(!isLeft, `(0 - ${count})`)} : ${by(isLeft, count)}`;
}

/** No type holds both an i64 and a u64, so those are divided without their signs. */
function division(forms: Forms, isQuotient: boolean, a: Use, b: Use): string {
  const name = isQuotient ? 'divide' : 'remainder';
  const [left = 'u64', right] = [a, b].map(({ value }) => forms.analysis.bigIntTypeOf(value));
  if (left === right)
    return spellOperation(name, left, [wholeBigInt(forms, a), wholeBigInt(forms, b)]);
  const signed = left === 'i64' ? a : b;
  const withSign = (bits: string): string =>
    `(${wholeBigInt(forms, signed)} < 0 ? 0 - ${bits} : ${bits})`;
  const sizes = [a, b].map((use) => (use === signed ? withSign(forms.bits(use)) : forms.bits(use)));
  const size = `(${spellOperation(name, 'u64', sizes)})`;
  return isQuotient || signed === a ? withSign(size) : size;
}

/** An operator that takes or gives a bigint, other than `select`. */
export function spellBigInt(forms: Forms, name: OperatorName, uses: readonly Use[]): string {
  const [a, b] = uses as [Use, Use];
  const { ranges } = forms.analysis;
  switch (name) {
    case 'toBigInt':
      return isExactInteger(ranges.at(a))
        ? forms.integer(a, 'i64')
        : `wrapToBits(${forms.float(a, 'f64')})`;
    case 'toNumber':
      return wholeBigInt(forms, a);
    case 'truthy':
      return forms.truthy(a);
    case 'negate':
      return `0 - ${forms.bits(a)}`;
    case 'asIntN':
    case 'asUintN': {
      const dropped = 64 - (constantOf(a.value)?.value as number);
      return `(${cType(name === 'asIntN' ? 'i64' : 'u64')})((${BIGINT_TYPE})${forms.bits(b)} << ${dropped}) >> ${dropped}`;
    }
    case '<':
    case '<=':
    case '==':
    case '===':
      return comparison(forms, name.slice(0, 2), a, b);
    case '<<':
    case '>>':
      return shift(forms, name === '<<', a, b);
    case '/':
    case '%':
      return division(forms, name === '/', a, b);
    case '**':
      return spellOperation('integerPow', 'u64', [forms.bits(a), forms.bits(b)]);
    default:
      return `${forms.bits(a)} ${name} ${forms.bits(b)}`;
  }
}
