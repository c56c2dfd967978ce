import { placesOf, treeOf } from '../analyse/aliases.ts';
import { effectsOfTokens, isMemory } from '../analyse/effects.ts';
import { typeOf } from '../evaluate/typing.ts';
import { code } from '../lexer.ts';
import { changedBy, childrenOf, type Expression } from '../parse/expression-tree.ts';
import type { Atomic, Token, Tokens, Variable } from '../syntax.ts';
import { sameTokens } from '../tokens.ts';
import type { Type } from '../types.ts';

/** The name under which `AtomicUpdate.next` finds the target's present value. */
export const OLD_VALUE = '_okl_old';

/** An `@atomic` statement that changes one location by a function of its old value. */
export interface AtomicUpdate {
  readonly target: Tokens;
  readonly type: Type;
  /** The objects that the target may be part of. */
  readonly places: readonly Variable[];
  /** For `target op= operand`, `++` and `--`: the operator without its `=`. */
  readonly operator: string | undefined;
  readonly operand: Tokens | undefined;
  /** For `target = expression`: that expression, of {@link OLD_VALUE}. */
  readonly next: Tokens | undefined;
  /** For `variable = target++` and the like: what receives a value, and which. */
  readonly capture: { readonly into: Tokens; readonly value: 'old' | 'new' } | undefined;
}

/** The tokens of `value`, with {@link OLD_VALUE} wherever it spells the target. */
function inTermsOfOldValue(tokens: Tokens, value: Expression, target: Expression): Token[] {
  const wordsOf = ({ from, to }: Expression): Tokens => withoutParentheses(tokens.slice(from, to));
  const result: Token[] = [];
  let copied = value.from;
  const visit = (expression: Expression): void => {
    const { from, to } = expression;
    // Parentheses count only where they change the tree.
    if (!sameShape(expression, target) || !sameTokens(wordsOf(expression), wordsOf(target))) {
      childrenOf(expression).forEach(visit);
      return;
    }
    result.push(...tokens.slice(copied, from), ...code` ${OLD_VALUE}`);
    copied = to;
  };
  visit(value);
  return result.concat(tokens.slice(copied, value.to));
}

const withoutParentheses = (tokens: Tokens): Tokens =>
  tokens.filter(({ text }) => text !== '(' && text !== ')');

function sameShape(one: Expression, other: Expression): boolean {
  const [these, those] = [childrenOf(one), childrenOf(other)];
  return (
    one.kind === other.kind &&
    these.length === those.length &&
    these.every((child, index) => sameShape(child, those[index] as Expression))
  );
}

/** What an `@atomic` statement does, if it is a single update; undefined for any other. */
export function readAtomic({ body }: Atomic): AtomicUpdate | undefined {
  const [statement, another] = body;
  if (another || statement?.kind !== 'simple') return undefined;
  const { tokens } = statement;
  const slice = ({ from, to }: Expression): Tokens => tokens.slice(from, to);
  let change = treeOf(tokens);
  let capture: AtomicUpdate['capture'];
  if (change?.kind === 'assignment' && change.at.text === '=' && changedBy(change.right)) {
    capture = { into: slice(change.left), value: change.right.kind === 'postfix' ? 'old' : 'new' };
    change = change.right;
  }
  const changed = change && changedBy(change);
  if (!change || !changed) return undefined;
  const target = slice(changed);
  const places = placesOf(changed);
  const update = { target, type: typeOf(changed), places, capture, next: undefined };
  if (change.kind !== 'assignment')
    return { ...update, operator: change.at.text[0], operand: code`1` };
  const assigns = change.at.text === '=';
  const operand = inTermsOfOldValue(tokens, change.right, changed);
  const { reads, mayWrite } = effectsOfTokens(operand);
  // A second way to the same memory, or a value that is no function of the old one, needs a lock.
  if (places.some((place) => reads.has(place)) && assigns) return undefined;
  const usesOld = operand.some(({ text }) => text === OLD_VALUE);
  if (!assigns && !usesOld) {
    return [...mayWrite].some(isMemory)
      ? undefined
      : { ...update, operator: change.at.text.slice(0, -1), operand };
  }
  const onlyReads = !places.some(isMemory) && reads.size > 0;
  if (mayWrite.size > 0 || onlyReads || effectsOfTokens(target).mayWrite.size > 0) return undefined;
  const next = assigns ? operand : code`${OLD_VALUE} ${change.at.text.slice(0, -1)} (${operand})`;
  return { ...update, operator: undefined, operand: undefined, next };
}
