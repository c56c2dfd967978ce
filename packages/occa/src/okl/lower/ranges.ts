import { treeOf } from '../analyse/aliases.ts';
import { constantOf, typeOfValue } from '../evaluate/constants.ts';
import { code } from '../lexer.ts';
import type { Expression } from '../parse/expression-tree.ts';
import { fail } from '../source.ts';
import type { ForLoop, Range, Token, Tokens, Variable } from '../syntax.ts';
import { bracketStep, words } from '../tokens.ts';
import { variablesIn } from '../tree.ts';
import { isFloating, isInteger } from '../types.ts';

const MIRRORED = { '<': '>', '<=': '>=', '>': '<', '>=': '<=' } as const;
const LOOSER_THAN_COMPARISON = words('== != & ^ | && || ? , = < <= > >=');

export const isAscending = ({ comparison }: Pick<Range, 'comparison'>): boolean =>
  comparison[0] === '<';

const names = (expression: Expression, variable: Variable): boolean =>
  expression.kind === 'name' && expression.at.meaning === variable;

/** `i < bound` where the bound is C++ that only the target's compiler understands. */
function readOpaqueTest(tokens: Tokens, iterator: Variable) {
  const [first, comparison, ...bound] = tokens;
  let depth = 0;
  const whole = bound.every((token) => {
    depth += bracketStep(token);
    return depth > 0 || !LOOSER_THAN_COMPARISON.has(token.text);
  });
  const fits = first?.meaning === iterator && comparison && comparison.text in MIRRORED && whole;
  return fits && bound.length > 0
    ? { comparison: comparison.text as Range['comparison'], bound }
    : undefined;
}

function readTest(
  { at, condition }: ForLoop,
  iterator: Variable,
): Pick<Range, 'comparison' | 'bound'> {
  const test = treeOf(condition);
  if (test?.kind === 'binary' && test.at.text in MIRRORED) {
    const { left, right } = test;
    const comparison = test.at.text as Range['comparison'];
    if (names(left, iterator)) return { comparison, bound: condition.slice(right.from, right.to) };
    if (names(right, iterator))
      return { comparison: MIRRORED[comparison], bound: condition.slice(left.from, left.to) };
  }
  return (
    (test ? undefined : readOpaqueTest(condition, iterator)) ??
    fail(
      condition[0] ?? at,
      `the test of an OKL loop must compare ${iterator.at.text} with a bound, using <, <=, > or >=`,
    )
  );
}

function readUpdate(
  { at, update }: ForLoop,
  iterator: Variable,
): Pick<Range, 'step' | 'subtracts'> {
  const change = treeOf(update);
  const operator = change?.at.text;
  const stepOf = ({ from, to }: Expression, sign: Token) => ({
    step: update.slice(from, to),
    subtracts: sign.text[0] === '-',
  });
  if (
    (change?.kind === 'prefix' || change?.kind === 'postfix') &&
    names(change.operand, iterator)
  ) {
    if (operator === '++' || operator === '--')
      return { step: code`1`, subtracts: operator === '--' };
  } else if (change?.kind === 'assignment' && names(change.left, iterator)) {
    const { right } = change;
    if (operator === '+=' || operator === '-=') return stepOf(right, change.at);
    if (operator === '=' && right.kind === 'binary' && /^[-+]$/.test(right.at.text)) {
      if (names(right.left, iterator)) return stepOf(right.right, right.at);
      if (names(right.right, iterator) && right.at.text === '+')
        return stepOf(right.left, right.at);
    }
  }
  return fail(
    update[0] ?? at,
    `an OKL loop must step ${iterator.at.text} with ++, --, += or -=, and do nothing else`,
  );
}

/** Takes the header of an OKL loop apart, refusing any that is not a plain count. */
export function readRange(loop: ForLoop): Range {
  const [iterator, second] = loop.start.kind === 'declaration' ? loop.start.variables : [];
  if (!iterator || second || iterator.value.length === 0) {
    fail(
      second?.at ?? loop.start.at,
      'an OKL loop must declare one iterator and give it a value, as in: int i = 0',
    );
  }
  if (!isInteger(iterator.type) || iterator.isConst || iterator.isReference) {
    fail(
      iterator.at,
      `the iterator ${iterator.at.text} of an OKL loop must be of an integer type, and not const`,
    );
  }
  const { value } = iterator;
  const start = value[0]?.text === '{' ? value.slice(1, -1) : value;
  const range: Range = {
    iterator,
    start,
    ...readTest(loop, iterator),
    ...readUpdate(loop, iterator),
  };
  for (const part of [start, range.bound, range.step]) {
    if (variablesIn(part).includes(iterator)) {
      fail(
        part[0] as Token,
        `the start, bound and step of an OKL loop cannot depend on ${iterator.at.text}`,
      );
    }
  }
  const stepAt = loop.update[0] as Token;
  const stepType = typeOfValue(range.step);
  if (stepType.kind === 'scalar' && isFloating(stepType.dtype))
    fail(stepAt, 'the step of an OKL loop must be an integer');
  const step = constantOf(range.step);
  if (step !== undefined && strideOf(range, Number(step)) <= 0) {
    fail(stepAt, `this step never takes ${iterator.at.text} to its bound`);
  }
  return range;
}

/** How far a step takes the iterator toward its bound. */
export function strideOf(range: Range, step: number): number {
  return isAscending(range) === range.subtracts ? -step : step;
}
