import type { Token, Tokens } from '../syntax.ts';
import type { Type } from '../types.ts';

type Shape =
  | { readonly kind: 'literal' }
  | { readonly kind: 'name'; readonly templateArguments: Tokens }
  | { readonly kind: 'prefix' | 'postfix'; readonly operand: Expression }
  | { readonly kind: 'binary'; readonly left: Expression; readonly right: Expression }
  | { readonly kind: 'assignment'; readonly left: Expression; readonly right: Expression }
  | {
      readonly kind: 'choice';
      readonly test: Expression;
      readonly yes: Expression;
      readonly no: Expression;
    }
  | { readonly kind: 'call'; readonly callee: Expression; readonly values: readonly Expression[] }
  | { readonly kind: 'index'; readonly base: Expression; readonly index: Expression }
  | { readonly kind: 'member'; readonly base: Expression; readonly field: string }
  | { readonly kind: 'cast'; readonly type: Type; readonly operand: Expression }
  | { readonly kind: 'sizeof'; readonly type: Type | undefined; readonly operand?: Expression }
  | {
      readonly kind: 'list';
      readonly type: Type | undefined;
      readonly values: readonly Expression[];
    };

/** `at` is the operator, the name or the literal; `from` and `to` bound its tokens. */
export type Expression = Shape & { readonly at: Token; readonly from: number; readonly to: number };

const NO_CHILDREN: readonly Expression[] = [];

/** The expressions directly inside one. */
export function childrenOf(expression: Expression): readonly Expression[] {
  switch (expression.kind) {
    case 'binary':
    case 'assignment':
      return [expression.left, expression.right];
    case 'choice':
      return [expression.test, expression.yes, expression.no];
    case 'call':
      return [expression.callee, ...expression.values];
    case 'index':
      return [expression.base, expression.index];
    case 'member':
      return [expression.base];
    case 'list':
      return expression.values;
    case 'prefix':
    case 'postfix':
    case 'cast':
      return [expression.operand];
    default:
      return NO_CHILDREN;
  }
}

/** The operand that an assignment, `++` or `--` changes; undefined for any other expression. */
export function changedBy(expression: Expression): Expression | undefined {
  if (expression.kind === 'assignment') return expression.left;
  if (expression.kind !== 'prefix' && expression.kind !== 'postfix') return undefined;
  return expression.at.text === '++' || expression.at.text === '--'
    ? expression.operand
    : undefined;
}
