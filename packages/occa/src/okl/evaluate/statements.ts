import { parseExpression } from '../parse/expressions.ts';
import { NotUnderstood } from '../parse/not-understood.ts';
import { readTypeName } from '../parse/type-words.ts';
import type {
  Block,
  Clause,
  Compound,
  FunctionDeclaration,
  Overloads,
  Statement,
  Token,
  Tokens,
  Variable,
} from '../syntax.ts';
import { splitAtCommas } from '../tokens.ts';
import { keywordOf } from '../tree.ts';
import { SCALARS, type Type, VOID } from '../types.ts';
import { converted, truthOf } from './arithmetic.ts';
import { Environment } from './environment.ts';
import { build, compileTokens, initialize } from './expressions.ts';
import type { Computation, Frame, Value } from './values.ts';

/** How a statement ended: by a jump, or with `undefined` by reaching its end. */
type Outcome = 'break' | 'continue' | { readonly result: Value } | undefined;

/** A statement, ready to run. */
export type Action = (frame: Frame) => Outcome;

export const DO_NOTHING: Action = () => undefined;

let fuel = Number.POSITIVE_INFINITY;

/** Runs `work`, which gives up after so many loop iterations and calls. */
export function withFuel<T>(steps: number, work: () => T): T {
  const outer = fuel;
  fuel = steps;
  try {
    return work();
  } finally {
    fuel = outer;
  }
}

function burnFuel(at: Token): void {
  if (--fuel < 0) throw new NotUnderstood(at, 'this takes too long to be a constant');
}

function inOrder(actions: readonly Action[], frame: Frame, first: number): Outcome {
  for (let index = first; index < actions.length; index++) {
    const outcome = (actions[index] as Action)(frame);
    if (outcome) return outcome;
  }
  return undefined;
}

/** Prepares the statements of one function to run on the host. Throws {@link NotUnderstood}. */
export class StatementCompiler {
  readonly environment: Environment;
  readonly #result: Type;

  constructor(environment: Environment, result: Type = VOID) {
    this.environment = environment;
    this.#result = result;
  }

  block(block: Block): Action {
    const actions = block.map((each) => this.statement(each)).filter((each) => each !== DO_NOTHING);
    return actions.length === 1 ? (actions[0] as Action) : (frame) => inOrder(actions, frame, 0);
  }

  statement(statement: Statement): Action {
    const { at } = statement;
    switch (statement.kind) {
      case 'simple':
        return this.#evaluating(statement.tokens);
      case 'typedef':
      case 'pragma':
      case 'label':
        return DO_NOTHING;
      case 'declaration': {
        const actions = statement.variables.map((variable) => this.declare(variable));
        return (frame) => inOrder(actions, frame, 0);
      }
      case 'jump':
        return this.#jump(at, statement.tokens);
      case 'compound':
        return this.#compound(statement);
      case 'for': {
        const start = this.statement(statement.start);
        const holds =
          statement.condition.length > 0 ? this.#condition(statement.condition) : () => true;
        const update = this.#evaluating(statement.update);
        const loop = this.#loop(at, holds, this.block(statement.body), update, false);
        return (frame) => start(frame) ?? loop(frame);
      }
      default:
        throw new NotUnderstood(at, `${at.text} has no meaning in host code`);
    }
  }

  declare(variable: Variable): Action {
    const { at, initializer, isReference, isConst, specifiers } = variable;
    if ((isReference || specifiers.some(({ text }) => text === 'static')) && !isConst) {
      throw new NotUnderstood(at, 'references and static variables are beyond host code');
    }
    const type = this.environment.resolve(variable.type);
    const tokens = variable.value;
    let value: Computation;
    if (initializer.length === 0) value = build(type, [], at, this.environment);
    else if (specifiers.some(({ text }) => text === 'auto')) {
      const deduced = compileTokens(tokens, this.environment);
      value = converted(deduced, deduced.type, at);
    } else value = initialize(type, parseExpression(tokens), this.environment);
    const { index } = this.environment.declare(variable, value.type);
    const { run } = value;
    return (frame) => {
      frame[index] = run(frame);
      return undefined;
    };
  }

  #evaluating(tokens: Tokens): Action {
    if (tokens.length === 0) return DO_NOTHING;
    const { run } = compileTokens(tokens, this.environment);
    return (frame) => void run(frame);
  }

  #condition(tokens: Tokens): (frame: Frame) => boolean {
    return truthOf(compileTokens(tokens, this.environment), tokens[0] as Token);
  }

  #jump(at: Token, tokens: Tokens): Action {
    const word = at.text;
    if (word === 'break' || word === 'continue') return () => word;
    if (word === 'goto') throw new NotUnderstood(at, 'goto is beyond host code');
    if (tokens.length === 0) return () => ({ result: 0 });
    const { run } = initialize(this.#result, parseExpression(tokens), this.environment);
    return (frame) => ({ result: run(frame) });
  }

  #loop(
    at: Token,
    holds: (frame: Frame) => boolean,
    body: Action,
    update: Action,
    bodyFirst: boolean,
  ): Action {
    return (frame) => {
      for (let go = bodyFirst || holds(frame); go; go = holds(frame)) {
        burnFuel(at);
        const outcome = body(frame);
        if (outcome === 'break') break;
        if (typeof outcome === 'object') return outcome;
        update(frame);
      }
      return undefined;
    };
  }

  #compound(statement: Compound): Action {
    const { at, clauses } = statement;
    const keyword = keywordOf(statement);
    const { head, body } = clauses[0] as Clause;
    if (keyword === 'switch') return this.#switch(at, head as Tokens, body);
    if (keyword === 'while' || keyword === 'do') {
      return this.#loop(
        at,
        this.#condition(head as Tokens),
        this.block(body),
        DO_NOTHING,
        keyword === 'do',
      );
    }
    if (keyword !== 'if' && keyword !== '')
      throw new NotUnderstood(at, `this ${keyword} is beyond host code`);
    const branches = clauses.map((clause) => ({
      holds: clause.head ? this.#condition(clause.head) : () => true,
      run: this.block(clause.body),
    }));
    return (frame) => branches.find(({ holds }) => holds(frame))?.run(frame);
  }

  #switch(at: Token, head: Tokens, body: Block): Action {
    const wide = (tokens: Tokens) =>
      converted(compileTokens(tokens, this.environment), SCALARS.i64, at).run;
    const selector = wide(head);
    const entries = new Map<Value | 'default', number>();
    const actions = body.map((each, index) => {
      if (each.kind === 'label' && each.at.text === 'default') entries.set('default', index);
      if (each.kind === 'label' && each.at.text === 'case')
        entries.set(wide(each.tokens.slice(1, -1))([]), index);
      return this.statement(each);
    });
    return (frame) => {
      const first = entries.get(selector(frame)) ?? entries.get('default') ?? actions.length;
      const outcome = inOrder(actions, frame, first);
      return outcome === 'break' ? undefined : outcome;
    };
  }
}

interface Helper {
  readonly parameters: readonly Type[];
  readonly result: Type;
  readonly body: Action;
}

const MOST_CALLS_DEEP = 32;
const helpers = new WeakMap<FunctionDeclaration, Helper>();
const beingPrepared = new Set<FunctionDeclaration>();

function chooseOverload(at: Token, { declarations }: Overloads, values: readonly Computation[]) {
  const defined = declarations.filter(
    ({ body, parameters }) => body && parameters.length === values.length,
  );
  const matches = ({ type }: Variable, index: number): boolean => {
    const given = values[index]?.type;
    return (
      type === given ||
      (type.kind === 'scalar' && given?.kind === 'scalar' && type.dtype === given.dtype)
    );
  };
  const chosen =
    defined.length === 1 ? defined[0] : defined.find(({ parameters }) => parameters.every(matches));
  if (!chosen)
    throw new NotUnderstood(
      at,
      `no definition of ${at.text} above matches these arguments exactly`,
    );
  return chosen;
}

function prepareHelper(
  at: Token,
  declaration: FunctionDeclaration,
  explicit: Tokens,
  values: readonly Computation[],
): Helper {
  if (beingPrepared.has(declaration) || beingPrepared.size > MOST_CALLS_DEEP) {
    throw new NotUnderstood(at, 'recursion is beyond host code');
  }
  burnFuel(at);
  const environment = new Environment(callHelper);
  const given = splitAtCommas(explicit);
  declaration.typeParameters.forEach(({ type }, position) => {
    const deduced = values[declaration.parameters.findIndex((each) => each.type === type)];
    const argument = readTypeName(given[position] ?? [], 0) ?? deduced;
    if (argument) environment.typeArguments.set(type, argument.type);
  });
  const parameters = declaration.parameters.map((parameter) => {
    if (parameter.isReference && !parameter.isConst)
      throw new NotUnderstood(at, 'references are beyond host code');
    return environment.declare(parameter, environment.resolve(parameter.type)).type;
  });
  const result = environment.resolve(declaration.result);
  beingPrepared.add(declaration);
  try {
    return {
      parameters,
      result,
      body: new StatementCompiler(environment, result).block(declaration.body as Block),
    };
  } finally {
    beingPrepared.delete(declaration);
  }
}

/** A call of one of the file's own functions. */
export function callHelper(
  at: Token,
  overloads: Overloads,
  templateArguments: Tokens,
  values: readonly Computation[],
): Computation {
  const declaration = chooseOverload(at, overloads, values);
  const helper =
    helpers.get(declaration) ?? prepareHelper(at, declaration, templateArguments, values);
  if (declaration.template.length === 0) helpers.set(declaration, helper);
  const runs = values.map(
    (value, index) => converted(value, helper.parameters[index] as Type, at).run,
  );
  return {
    type: helper.result,
    run(frame) {
      burnFuel(at);
      const outcome = helper.body(runs.map((run) => run(frame)));
      if (typeof outcome === 'object') return outcome.result;
      if (helper.result.kind === 'void') return 0;
      throw new NotUnderstood(at, `${at.text} ended without returning a value`);
    },
  };
}
