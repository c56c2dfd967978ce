// Terms that depend on which way the kernel went, and the scalars that terms convert to.
import { constant, constantOf, type Value } from '../ir/program.ts';
import type { Builder } from './builder.ts';
import {
  type Choice,
  describeTerm,
  isSameMemoryKind,
  type Memory,
  mapMemory,
  NO_STRINGS,
  type Term,
} from './terms.ts';

export function isUndefined(term: Term): boolean {
  const known = term.kind === 'scalar' && constantOf(term);
  return Boolean(known) && (known as { value: unknown }).value === undefined;
}

export const isNullish = (term: Term): boolean => term.kind === 'null' || isUndefined(term);

const mayBeNullish = (term: Term): boolean =>
  term.kind === 'choice' ? term.options.some(mayBeNullish) : isNullish(term);

export function isChosen(builder: Builder, index: Value, option: number): Value {
  return builder.apply('==', index, constant(option));
}

/** The option at `index`, which must be in range. */
export function choose(builder: Builder, index: Value, options: readonly Term[]): Term {
  const first = options[0] ?? constant(undefined);
  if (options.every((each) => each === first) || options.every(isUndefined)) return first;
  const select = (values: readonly Value[]): Value =>
    values.reduce((rest, value, at) =>
      builder.apply('select', isChosen(builder, index, at), value, rest),
    );
  if (first.kind === 'scalar') {
    const areAlike = options.every((each) => each.kind === 'scalar' && each.type === first.type);
    if (areAlike) return select(options as Value[]);
  }
  if (first.kind === 'memory' && options.every((each) => isSameMemoryKind(first, each))) {
    const all = options as Memory[];
    const isRemade = all.some((each) => each.isRemade);
    return { ...mapMemory(first, (pick) => select(all.map(pick))), isRemade };
  }
  return { kind: 'choice', index, options };
}

/** What `map` gives for the chosen option. It is run for each, so it must have no effect. */
export function mapChoice(builder: Builder, choice: Choice, map: (option: Term) => Term): Term {
  return choose(builder, choice.index, choice.options.map(map));
}

/** The term, where it is not `null` or `undefined`. Elsewhere the thread fails, as JavaScript would throw. */
export function present(builder: Builder, term: Term): Term {
  if (term.kind !== 'choice') return term;
  const other = term.options.find((option) => !isNullish(option));
  if (!other || !mayBeNullish(term)) return term;
  const isAbsent = (option: Term): Term =>
    option.kind === 'choice' ? mapChoice(builder, option, isAbsent) : constant(isNullish(option));
  builder.failIf(isAbsent(term) as Value, 'This uses a value that is undefined');
  const without = (option: Term): Term => {
    if (option.kind !== 'choice') return option;
    const standIn = option.options.find((each) => !isNullish(each)) ?? other;
    return mapChoice(builder, option, (each) => without(isNullish(each) ? standIn : each));
  };
  return without(term);
}

/** A number, a boolean or a bigint. */
export function scalarOf(builder: Builder, term: Term): Value {
  if (term.kind === 'scalar') return term;
  if (term.kind === 'text') builder.refuse(NO_STRINGS);
  const known = present(builder, term);
  if (known.kind === 'scalar' && known.type === 'bigint') return known;
  builder.refuse(`This needs a number, but gets ${describeTerm(term)}`);
}

/** A number or a boolean. One that is left out is `undefined`. */
export function numberOf(builder: Builder, term: Term | undefined): Value {
  const value = scalarOf(builder, term ?? constant(undefined));
  if (value.type === 'number') return value;
  builder.refuse('This needs a number, but gets a bigint. Convert it with Number()');
}

/** A scalar that is truthy where the term is. */
export function conditionOf(builder: Builder, term: Term): Value {
  if (term.kind === 'scalar') return term.type === 'bigint' ? builder.apply('truthy', term) : term;
  if (term.kind === 'text') builder.refuse(NO_STRINGS);
  if (term.kind !== 'choice') return constant(term.kind !== 'null');
  return mapChoice(builder, term, (option) => conditionOf(builder, option)) as Value;
}

/** A size that is known while compiling. */
export function sizeOf(builder: Builder, term: Term | undefined, what: string): number {
  const size = term?.kind === 'scalar' ? constantOf(term)?.value : undefined;
  if (Number.isSafeInteger(size) && (size as number) >= 0) return size as number;
  builder.refuse(
    `${what} must be a constant integer. Write a literal, or take it from the option \`uses\``,
  );
}

/** Joins the terms that the ways out of a block give. */
export class Merge {
  readonly #builder: Builder;
  readonly #index: Value;
  readonly #scalars: Partial<Record<Value['type'], Value>> = {};
  readonly #options: Term[] = [];

  constructor(builder: Builder) {
    this.#builder = builder;
    this.#index = builder.variable('number');
  }

  /** Call just before a way out. */
  add(term: Term): void {
    const builder = this.#builder;
    if (!builder.isReachable) return;
    builder.assign(this.#index, constant(this.#options.length));
    this.#options.push(term);
    if (term.kind !== 'scalar') return;
    const variable = this.#scalars[term.type] ?? builder.variable(term.type);
    this.#scalars[term.type] = variable;
    builder.assign(variable, term);
  }

  /** Call after the block. */
  result(): Term {
    const builder = this.#builder;
    const [first, second] = this.#options;
    const isScalar =
      first?.kind === 'scalar' &&
      this.#options.every((each) => each.kind === 'scalar' && each.type === first.type);
    if (isScalar && second) return builder.read(this.#scalars[first.type] as Value);
    return choose(builder, builder.read(this.#index), this.#options);
  }
}

/** What one of two functions gives, of which only the one that `condition` picks runs. */
export function either(builder: Builder, condition: Value, yes: () => Term, no: () => Term): Term {
  const merge = new Merge(builder);
  builder.branch(
    condition,
    () => merge.add(yes()),
    () => merge.add(no()),
  );
  return merge.result();
}
