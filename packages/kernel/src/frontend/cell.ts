import { constant, type Value } from '../ir/program.ts';
import type { Builder } from './builder.ts';
import {
  choose,
  isChosen,
  isNullish,
  mapChoice,
  optionsOf,
  present,
  withoutNullish,
} from './choices.ts';
import {
  type Aggregate,
  aggregate,
  describeTerm,
  entriesOf,
  isAggregate,
  isSameMemoryKind,
  isUndefined,
  type Memory,
  mapMemory,
  NO_STRINGS,
  NULL,
  type Term,
} from './terms.ts';

const COPIED =
  'This object cannot be changed, since a variable that is assigned again holds a copy of it. Keep it in a const and assign its members, or make a new object for each change';

/** The variables that hold a term, in a term of its shape. */
type Holder = Value | Memory | { kind: Aggregate['kind']; members: Map<string, Holder> };

/** Makes it safe to copy an object: no write to it can then follow the copy. */
function freeze(builder: Builder, object: Aggregate): void {
  const { madeAt, writtenAt } = object;
  if (builder.loops.some((start) => madeAt < start && start < writtenAt)) builder.refuse(COPIED);
  object.readOnly ??= COPIED;
}

/** What a cell has: what its holder does, or one of the values that have no shape. */
const [HELD, UNDEFINED, NULLED] = [0, 1, 2];

const stateOf = (term: Term): Value =>
  constant(term.kind === 'null' ? NULLED : isUndefined(term) ? UNDEFINED : HELD);

const isNumber = (term: Term): boolean => term.kind === 'scalar' && term.type === 'number';

/** A variable of the source that is assigned more than once. All that it holds has one shape, or is nullish. */
export class Cell {
  readonly #builder: Builder;
  readonly #name: string;
  /** It holds `undefined` too, so it serves until the first assignment shows another shape. */
  readonly #number: Value;
  #holder: Holder | undefined;
  /** Assigned only once the cell may be nullish, which spares the analysis a variable for each number. */
  readonly #state: Value;
  #mayBeUndefined = false;
  #mayBeNull = false;
  readonly #madeAt: number;
  #readAt = 0;
  #assignedAt = 0;

  constructor(builder: Builder, name: string, first: Term) {
    this.#builder = builder;
    this.#name = name;
    this.#number = builder.variable('number');
    this.#state = builder.variable('number');
    this.#madeAt = builder.step();
    builder.assign(this.#state, constant(HELD));
    this.set(first);
  }

  get wasRead(): boolean {
    return this.#readAt > 0;
  }

  get #isNumeric(): boolean {
    return !this.#holder || this.#holder === this.#number;
  }

  get(): Term {
    const builder: Builder = this.#builder;
    this.#readAt = builder.step();
    // Until it gets a shape it is nullish, unless a loop comes back here with a number.
    const isBlank = !this.#holder && !this.#isEarlierInLoop(this.#readAt);
    let term = isBlank ? constant(undefined) : this.#copyOut(this.#holder ?? this.#number);
    if (isBlank && !this.#mayBeUndefined) return NULL;
    const allow = (state: number, other: Term): Term =>
      choose(builder, builder.apply('plus', isChosen(builder, builder.read(this.#state), state)), [
        term,
        other,
      ]);
    if (this.#mayBeUndefined && !this.#isNumeric) term = allow(UNDEFINED, constant(undefined));
    return this.#mayBeNull ? allow(NULLED, NULL) : term;
  }

  set(given: Term): void {
    const builder: Builder = this.#builder;
    const shaped = optionsOf(given).find((each) => !isNullish(each));
    const isNumeric = this.#isNumeric && (!shaped || isNumber(shaped));
    const term = this.#admit(given, isNumeric);
    const value = isNumeric
      ? mapChoice(builder, term, (each) => (each.kind === 'null' ? constant(undefined) : each))
      : this.#join(withoutNullish(builder, term));
    if (shaped && !this.#holder) {
      if (!isNumeric && this.#isEarlierInLoop(this.#readAt)) {
        builder.refuse(
          `${this.#name} is read earlier in this loop, where its shape is not known. Give it ${describeTerm(value)} where it is declared`,
        );
      }
      this.#holder = isNumeric ? this.#number : this.#holderFor(value);
    }
    if (shaped || isNumeric) this.#copyIn(this.#holder ?? this.#number, value);
    if (this.#mayBeNull || (this.#mayBeUndefined && this.#holder !== this.#number)) {
      builder.assign(this.#state, mapChoice(builder, term, stateOf) as Value);
    }
    this.#assignedAt = builder.step();
  }

  /** Whether what happened at `time` can run again after what comes now, with this same variable. */
  #isEarlierInLoop(time: number): boolean {
    return this.#builder.loops.some((start) => this.#madeAt < start && start < time);
  }

  /** Notes which nullish values it may get. A loop that has counted on there being none can take none. */
  #admit(term: Term, isNumeric: boolean): Term {
    const builder: Builder = this.#builder;
    const options = optionsOf(term);
    const mayBeNull = options.some(({ kind }) => kind === 'null');
    const mayBeUndefined = options.some(isUndefined);
    const isNew =
      (mayBeNull && !this.#mayBeNull) || (mayBeUndefined && !isNumeric && !this.#mayBeUndefined);
    if (isNew && this.#isEarlierInLoop(Math.max(this.#readAt, this.#assignedAt))) {
      const absent = mayBeNull && !this.#mayBeNull ? 'null' : 'undefined';
      const problem = `${this.#name} cannot become ${absent} in this loop. Declare it as ${absent}, and then assign its first value`;
      return options.every(isNullish) ? builder.refuse(problem) : present(builder, term, problem);
    }
    this.#mayBeNull ||= mayBeNull;
    this.#mayBeUndefined ||= mayBeUndefined;
    return term;
  }

  /** One object in place of a choice between objects of one shape. */
  #join(term: Term): Term {
    const builder: Builder = this.#builder;
    if (term.kind !== 'choice') return term;
    const { options } = term;
    const [first] = options as [Term];
    const shape = isAggregate(first) && { kind: first.kind, members: first.fields };
    if (!shape || !options.every((each) => isAggregate(each) && hasShape(each, shape))) return term;
    const members = new Map(
      (options as Aggregate[]).map((each) => {
        freeze(builder, each);
        return [each as Term, new Map(entriesOf(builder, each))];
      }),
    );
    const entries = Array.from((first as Aggregate).fields.keys(), (key) => {
      const member = (option: Term): Term => members.get(option)?.get(key) as Term;
      return [key, mapChoice(builder, term, member)] as const;
    });
    return aggregate(builder, (first as Aggregate).kind, entries, { readOnly: COPIED });
  }

  #holderFor(term: Term): Holder {
    const builder: Builder = this.#builder;
    const variable = ({ type }: Value): Value => builder.outermostVariable(type);
    if (term.kind === 'scalar') return variable(term);
    if (term.kind === 'memory') return mapMemory(term, (pick) => variable(pick(term)));
    if (term.kind === 'text') builder.refuse(NO_STRINGS);
    if (!isAggregate(term)) {
      builder.refuse(
        `${this.#name} is assigned again, so it cannot hold ${describeTerm(term)}. Use a const, or give it a value of one shape`,
      );
    }
    const members = entriesOf(builder, term).map(
      ([key, member]) => [key, this.#holderFor(this.#join(member))] as const,
    );
    return { kind: term.kind, members: new Map(members) };
  }

  #copyIn(holder: Holder, term: Term): void {
    const builder: Builder = this.#builder;
    if (holder.kind === 'scalar' && term.kind === 'scalar' && holder.type === term.type) {
      builder.assign(holder, term);
    } else if (holder.kind === 'memory' && isSameMemoryKind(holder, term)) {
      if (term.isRemade) {
        builder.refuse(
          `${this.#name} is assigned again, so it cannot hold an array that is made in a loop. Make the array before the loop`,
        );
      }
      mapMemory(holder, (pick) => {
        builder.assign(pick(holder), pick(term));
        return pick(holder);
      });
    } else if ('members' in holder && isAggregate(term) && hasShape(term, holder)) {
      freeze(builder, term);
      for (const [key, member] of entriesOf(builder, term)) {
        this.#copyIn(holder.members.get(key) as Holder, this.#join(member));
      }
    } else {
      if (term.kind === 'text') builder.refuse(NO_STRINGS);
      const held = describeTerm(this.#copyOut(holder));
      const given = describeTerm(term);
      builder.refuse(`${this.#name} holds ${held}, and cannot get ${given}. Use another variable`);
    }
  }

  #copyOut(holder: Holder): Term {
    const builder: Builder = this.#builder;
    if (holder.kind === 'scalar') return builder.read(holder);
    if (holder.kind === 'memory') return mapMemory(holder, (pick) => builder.read(pick(holder)));
    const members = Array.from(
      holder.members,
      ([key, each]) => [key, this.#copyOut(each)] as const,
    );
    return aggregate(builder, holder.kind, members, { readOnly: COPIED });
  }
}

function hasShape(
  { kind, fields }: Aggregate,
  holder: { kind: Aggregate['kind']; members: ReadonlyMap<string, unknown> },
): boolean {
  const { members } = holder;
  const hasKeys = fields.size === members.size && [...fields.keys()].every((k) => members.has(k));
  return kind === holder.kind && hasKeys;
}
