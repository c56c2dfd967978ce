import { treeOf } from '../analyse/aliases.ts';
import { effectsOf, effectsOfTokens } from '../analyse/effects.ts';
import { converted, operate, truthOf } from '../evaluate/arithmetic.ts';
import { integerOf } from '../evaluate/constants.ts';
import { Environment } from '../evaluate/environment.ts';
import { compileTokens, initialize } from '../evaluate/expressions.ts';
import { callHelper, withFuel } from '../evaluate/statements.ts';
import { typeOf } from '../evaluate/typing.ts';
import type { Computation, Frame } from '../evaluate/values.ts';
import type { Expression } from '../parse/expression-tree.ts';
import { ifUnderstood, NotUnderstood } from '../parse/not-understood.ts';
import type { CountedLoop, Range, Tokens, Variable } from '../syntax.ts';
import { declaredBy, walk } from '../tree.ts';
import { isInteger, SCALARS, sizeOf, type Type } from '../types.ts';
import { isAscending, strideOf } from './ranges.ts';

/** How many iterations a loop has. A loop whose count only the device can know has no extent. */
export interface Extent {
  /** Throws {@link NotUnderstood} for a step, a size or a bound that makes no sense. */
  readonly count: (frame: Frame) => number;
  /** The count, if it is known when translating. */
  readonly constant: number | undefined;
  /** False if the count is only an upper bound, as it is within a tile. */
  readonly exact: boolean;
}

type Count = (frame: Frame) => number;

const MOST_STEPS = 10_000;
const MOST_SUBSTITUTIONS = 200;

const isUnsigned = (type: Type): boolean =>
  type.kind === 'scalar' && /^u(?:32|64)$/.test(type.dtype);

/** A narrower type may not hold the value that it is given. */
const isWide = (type: Type): boolean => (sizeOf(type) ?? 0) >= 4;

function countOfSpan(range: Range, span: Count, environment: Environment): Count {
  const at = range.step[0] ?? range.iterator.at;
  const step = converted(compileTokens(range.step, environment), SCALARS.f64, at).run;
  const inclusive = range.comparison.length === 2;
  return (frame) => {
    const distance = inclusive ? span(frame) + 1 : span(frame);
    if (!(distance > 0)) return 0;
    const stride = strideOf(range, step(frame) as number);
    if (stride > 0) return Math.ceil(distance / stride);
    throw new NotUnderstood(
      range.iterator.at,
      `the step of ${range.iterator.at.text} never takes it to its bound`,
    );
  };
}

/** How far the bound lies beyond the start, in whole numbers; negative if the test fails at once. */
function directSpan(range: Range, environment: Environment): Count {
  const { at, type } = range.iterator;
  const start = converted(compileTokens(range.start, environment), type, at);
  const bound = compileTokens(range.bound, environment);
  const holds = truthOf(operate(range.comparison, start, bound, at), at);
  const sign = isAscending(range) ? 1 : -1;
  const round = range.comparison.length === 2 ? Math.floor : Math.ceil;
  return (frame) => {
    if (!holds(frame)) return -1;
    const from = start.run(frame) as number | bigint;
    const to = bound.run(frame) as number | bigint;
    if (typeof from === 'bigint' && typeof to === 'bigint') return sign * Number(to - from);
    return round(sign * (Number(to) - Number(from)));
  };
}

/** The variables of a nest that keep the value of their initializer. */
function steadyVariables(nest: CountedLoop, mayWrite: ReadonlySet<Variable>): Set<Variable> {
  const steady = new Set<Variable>();
  walk(nest.body, (statement) => {
    for (const variable of statement.kind === 'declaration' ? declaredBy(statement) : []) {
      if (variable.storage === 'local' && variable.value.length > 0 && !mayWrite.has(variable))
        steady.add(variable);
    }
  });
  return steady;
}

/** Works out the extents of the loops in one outer nest, from what the host knows at its launch. */
export class ExtentFinder {
  readonly #steady: Set<Variable>;
  readonly #changing: ReadonlySet<Variable>;
  readonly #host: Environment | undefined;
  readonly #found = new Map<Range, Partial<Record<CountedLoop['part'], Extent>>>();
  readonly #identities = new Map<unknown, number>();
  #substitutions = 0;
  /** The ranges whose span was worked out as if their unsigned parts could not wrap around. */
  readonly #mayWrap = new Set<Range>();

  /** Without `host`, only constant extents are found. */
  constructor(nest: CountedLoop, host?: Environment) {
    this.#changing = effectsOf(nest).mayWrite;
    this.#steady = steadyVariables(nest, this.#changing);
    this.#host = host;
  }

  extentOf(loop: CountedLoop): Extent | undefined {
    const found = this.#found.get(loop.range) ?? {};
    this.#found.set(loop.range, found);
    if (!(loop.part in found)) found[loop.part] = this.#find(loop) as Extent;
    return found[loop.part];
  }

  #find(loop: CountedLoop): Extent | undefined {
    const isExact = (): boolean =>
      loop.part === 'within' ? !loop.tile?.checked : !this.#mayWrap.has(loop.range);
    const constant = withFuel(MOST_STEPS, () =>
      ifUnderstood(() => this.#count(loop, undefined)([])),
    );
    if (constant !== undefined) return { count: () => constant, constant, exact: isExact() };
    const count = this.#host && ifUnderstood(() => this.#count(loop, this.#host));
    return count && { count, constant, exact: isExact() };
  }

  #count({ range, part, tile, at }: CountedLoop, host: Environment | undefined): Count {
    const environment = new Environment(callHelper);
    environment.substitute = (variable) => this.#valueOf(variable, environment, host);
    this.#substitutions = 0;
    const sizeOfTile =
      tile && converted(compileTokens(tile.size, environment), SCALARS.i64, at).run;
    const size: Count = (frame) => {
      const value = Number(sizeOfTile?.(frame) ?? 1);
      if (value > 0) return value;
      throw new NotUnderstood(at, `the size of a tile must be positive, but is ${value}`);
    };
    if (part === 'within') return size;
    const span =
      ifUnderstood(() => directSpan(range, environment)) ?? this.#cancelledSpan(range, environment);
    const count = countOfSpan(range, span, environment);
    return part === 'whole' ? count : (frame) => Math.ceil(count(frame) / size(frame));
  }

  #valueOf(
    variable: Variable,
    environment: Environment,
    host: Environment | undefined,
  ): Computation | undefined {
    const slot = host?.slots.get(variable);
    if (slot) return { type: slot.type, run: (frame) => frame[slot.index] as number };
    const value = this.#steadyValue(variable);
    return value && initialize(variable.type, value, environment);
  }

  #steadyValue(variable: Variable): Expression | undefined {
    const allowed = this.#steady.has(variable) && ++this.#substitutions <= MOST_SUBSTITUTIONS;
    return allowed ? treeOf(variable.value) : undefined;
  }

  /** The span of a loop such as `i = first; i < first + 16`, whose unknown parts cancel. */
  #cancelledSpan(range: Range, environment: Environment): Count {
    const terms = new Map<string, { tokens: Tokens; factor: number }>();
    const add = (tokens: Tokens, expression: Expression | undefined, factor: number): void => {
      if (!expression || !isInteger(typeOf(expression)))
        throw new NotUnderstood(range.iterator.at, 'not linear');
      if (isUnsigned(typeOf(expression))) this.#mayWrap.add(range);
      const { at, kind } = expression;
      const slice = ({ from, to }: Expression): Tokens => tokens.slice(from, to);
      if (kind === 'binary' && (at.text === '+' || at.text === '-')) {
        add(tokens, expression.left, factor);
        add(tokens, expression.right, at.text === '+' ? factor : -factor);
        return;
      }
      if (kind === 'binary' && at.text === '*') {
        const onLeft = integerOf(slice(expression.left));
        const multiple = onLeft ?? integerOf(slice(expression.right));
        if (multiple !== undefined) {
          add(tokens, onLeft === undefined ? expression.left : expression.right, factor * multiple);
          return;
        }
      }
      const variable = kind === 'name' && at.meaning?.kind === 'variable' ? at.meaning : undefined;
      const value = variable && this.#steadyValue(variable);
      // A value that was copied from something that changes says nothing of that thing now.
      const { mentions, reads } = effectsOfTokens(variable?.value ?? []);
      const lasts = ![...mentions.keys(), ...reads].some((each) => this.#changing.has(each));
      if (variable && value && lasts && isWide(variable.type) && isInteger(typeOf(value))) {
        add(variable.value, value, factor);
        return;
      }
      const own = slice(expression);
      const key = this.keyOf(own);
      terms.set(key, { tokens: own, factor: (terms.get(key)?.factor ?? 0) + factor });
    };
    if (!isWide(range.iterator.type)) throw new NotUnderstood(range.iterator.at, 'not linear');
    if (isUnsigned(range.iterator.type)) this.#mayWrap.add(range);
    const sign = isAscending(range) ? 1 : -1;
    this.#substitutions = 0;
    add(range.bound, treeOf(range.bound), sign);
    add(range.start, treeOf(range.start), -sign);
    const left = [...terms.values()].filter(({ factor }) => factor !== 0);
    const runs = left.map(({ tokens, factor }) => ({
      factor,
      run: compileTokens(tokens, environment).run,
    }));
    return (frame) => runs.reduce((sum, { factor, run }) => sum + factor * Number(run(frame)), 0);
  }

  /** Equal for expressions that are spelled alike and name the same things. */
  keyOf(tokens: Tokens): string {
    const words = tokens.map(({ text, meaning }) => {
      if (!meaning) return text;
      if (!this.#identities.has(meaning)) this.#identities.set(meaning, this.#identities.size);
      return `#${this.#identities.get(meaning)}`;
    });
    return words.join(' ');
  }
}
