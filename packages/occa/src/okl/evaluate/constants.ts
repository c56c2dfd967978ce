import { parseExpression } from '../parse/expressions.ts';
import { ifUnderstood, NotUnderstood } from '../parse/not-understood.ts';
import { fail } from '../source.ts';
import type { Token, Tokens } from '../syntax.ts';
import { variablesIn } from '../tree.ts';
import { type ScalarType, type Type, UNKNOWN } from '../types.ts';
import { truthOf } from './arithmetic.ts';
import { Environment } from './environment.ts';
import { compileTokens, initialize, tableOf } from './expressions.ts';
import { callHelper, withFuel } from './statements.ts';
import { typeOf } from './typing.ts';
import type { Computation } from './values.ts';

const MOST_STEPS = 10_000;

/** Spares most expressions, which name a variable, the cost of being parsed. */
function mayBeConstant(tokens: Tokens): boolean {
  const varies = ({ meaning }: Token): boolean =>
    meaning?.kind === 'variable' && meaning.constant === undefined && meaning.storage !== 'file';
  return (
    tokens.length > 0 && (!tokens.some(varies) || tokens.some(({ text }) => text === 'sizeof'))
  );
}

function fold(tokens: Tokens, prepare: (environment: Environment) => Computation) {
  if (!mayBeConstant(tokens)) return undefined;
  const value = withFuel(MOST_STEPS, () =>
    ifUnderstood(() => prepare(new Environment(callHelper)).run([])),
  );
  return typeof value === 'object' ? undefined : value;
}

/** The value of an expression, if it is a constant. */
export function constantOf(tokens: Tokens): number | bigint | undefined {
  return fold(tokens, (environment) => compileTokens(tokens, environment));
}

/** The value that a variable of `type` gets from an initializer, if that is a constant. */
export function constantAs(tokens: Tokens, type: ScalarType): number | bigint | undefined {
  return fold(tokens, (environment) => initialize(type, parseExpression(tokens), environment));
}

/** The value of an expression, if it is a constant whole number. */
export function integerOf(tokens: Tokens): number | undefined {
  const value = Number(constantOf(tokens));
  return Number.isSafeInteger(value) ? value : undefined;
}

/** Computes the tables that a table is made from, so that a chain of them needs no deep recursion. */
export function prepareTablesOf(tokens: Tokens): void {
  for (const variable of variablesIn(tokens)) {
    if (variable.type.kind !== 'scalar')
      withFuel(MOST_STEPS, () => ifUnderstood(() => tableOf(variable, callHelper)));
  }
}

export function typeOfValue(tokens: Tokens): Type {
  return ifUnderstood(() => typeOf(parseExpression(tokens))) ?? UNKNOWN;
}

/** Evaluates the condition of an `#if`, whose names are all gone. */
export function evaluateCondition(tokens: Tokens): boolean {
  const environment = new Environment(callHelper);
  environment.widest = true;
  try {
    // Standard C has only integers here. OCCA compares reals too, so they are let through.
    return truthOf(compileTokens(tokens, environment), tokens[0] as Token)([]);
  } catch (thrown) {
    if (thrown instanceof NotUnderstood) fail(thrown.at, `in this condition: ${thrown.reason}`);
    throw thrown;
  }
}
