import { tokenize } from '../lexer.ts';
import { LIBRARY_CONSTANTS, realFunctionOf } from '../library.ts';
import type { Expression } from '../parse/expression-tree.ts';
import { parseExpression } from '../parse/expressions.ts';
import { ifUnderstood } from '../parse/not-understood.ts';
import type { Token } from '../syntax.ts';
import { SCALARS, type ScalarType, type Type, UNKNOWN } from '../types.ts';
import { COMPARISONS, commonType } from './arithmetic.ts';
import { readLiteral } from './values.ts';

const isScalar = (type: Type): type is ScalarType => type.kind === 'scalar';

function pointedTo(type: Type): Type {
  if (type.kind === 'pointer') return type.target;
  return type.kind === 'array' ? type.element : UNKNOWN;
}

/** The type of `a + b` and of `c ? a : b`. */
function combined(left: Type, right: Type): Type {
  if (isScalar(left) && isScalar(right)) return commonType(left, right);
  const other = isScalar(left) ? right : left;
  return other.kind === 'array'
    ? { kind: 'pointer', target: other.element, toConst: false }
    : other;
}

function typeOfLibraryName({ text, meaning }: Token): Type {
  if (text === 'true' || text === 'false') return SCALARS.bool;
  const definition = meaning ? undefined : LIBRARY_CONSTANTS.get(text);
  return definition ? typeOf(parseExpression(tokenize(definition))) : UNKNOWN;
}

function typeOfCall({ at, values }: Expression & { kind: 'call' }): Type {
  if (at.meaning?.kind === 'function') {
    const [result, ...others] = at.meaning.declarations.map((each) => each.result);
    return result && others.every((type) => type === result) ? result : UNKNOWN;
  }
  const types = values.map(typeOf);
  const [first] = types;
  if (first?.kind === 'record' && first.lane)
    return /^(?:dot|length)$/.test(at.text) ? first.lane : UNKNOWN;
  if (!types.every(isScalar)) return UNKNOWN;
  if (/^(?:min|max|abs|clamp)$/.test(at.text)) return commonType(...types);
  const real = realFunctionOf(at.text);
  if (!real) return UNKNOWN;
  return real !== at.text || types.every(({ dtype }) => dtype === 'f32')
    ? SCALARS.f32
    : SCALARS.f64;
}

/** The type of any expression, as far as it can be told without the target's compiler. */
export function typeOf(expression: Expression): Type {
  const { at } = expression;
  switch (expression.kind) {
    case 'literal':
      return ifUnderstood(() => readLiteral(at).type) ?? UNKNOWN;
    case 'name':
      return at.meaning?.kind === 'variable' ? at.meaning.type : typeOfLibraryName(at);
    case 'assignment':
      return typeOf(expression.left);
    case 'binary': {
      if (at.text in COMPARISONS || at.text === '&&' || at.text === '||') return SCALARS.bool;
      if (at.text === ',') return typeOf(expression.right);
      const left = typeOf(expression.left);
      const right = at.text === '<<' || at.text === '>>' ? left : typeOf(expression.right);
      return left.kind === 'pointer' && right.kind === 'pointer'
        ? SCALARS.i64
        : combined(left, right);
    }
    case 'prefix':
    case 'postfix': {
      if (at.text === '!') return SCALARS.bool;
      const operand = typeOf(expression.operand);
      if (at.text === '*') return pointedTo(operand);
      if (at.text === '&') return { kind: 'pointer', target: operand, toConst: false };
      return at.text.length === 1 && isScalar(operand) ? commonType(operand) : operand;
    }
    case 'choice': {
      const [yes, no] = [typeOf(expression.yes), typeOf(expression.no)];
      return yes === no && isScalar(yes) ? yes : combined(yes, no);
    }
    case 'call':
      return typeOfCall(expression);
    case 'index':
      return pointedTo(typeOf(expression.base));
    case 'member': {
      const base = typeOf(expression.base);
      const record = at.text === '->' ? pointedTo(base) : base;
      return (record.kind === 'record' && record.fields.get(expression.field)?.type) || UNKNOWN;
    }
    case 'sizeof':
      return SCALARS.u64;
    default:
      return expression.type ?? UNKNOWN;
  }
}
