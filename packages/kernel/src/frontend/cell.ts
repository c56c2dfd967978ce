import { constant, type Value } from '../ir/program.ts';
import type { Builder } from './builder.ts';
import { choose, isUndefined, mapChoice, present } from './choices.ts';
import {
  type Aggregate,
  aggregate,
  describeTerm,
  entriesOf,
  isAggregate,
  isSameMemoryKind,
  type Memory,
  mapMemory,
  NO_STRINGS,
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

/** A variable of the source that is assigned more than once. All that it holds has one shape. */
export class Cell {
  readonly #builder: Builder;
  readonly #name: string;
  /** It holds `undefined` too, so it serves until the first assignment shows another shape. */
  readonly #number: Value;
  #holder: Holder | undefined;
  /** 1 where the holder has been assigned, and 0 where the variable is `undefined`. */
  readonly #isDefined: Value;
  #mayBeUndefined = false;
  /** When it was last read as a number. */
  #readAt = 0;

  constructor(builder: Builder, name: string, first: Term) {
    this.#builder = builder;
    this.#name = name;
    this.#number = builder.variable('number');
    this.#isDefined = builder.variable('number');
    this.set(first);
  }

  get(): Term {
    const builder: Builder = this.#builder;
    if (!this.#holder || this.#holder === this.#number) {
      this.#readAt = builder.step();
      return builder.read(this.#number);
    }
    const held = this.#copyOut(this.#holder);
    if (!this.#mayBeUndefined) return held;
    return choose(builder, builder.read(this.#isDefined), [constant(undefined), held]);
  }

  set(term: Term): void {
    const builder: Builder = this.#builder;
    const isNumeric = !this.#holder || this.#holder === this.#number;
    if (isUndefined(term) && (isNumeric || this.#mayBeUndefined)) {
      this.#mayBeUndefined = true;
      builder.assign(this.#number, term as Value);
      builder.assign(this.#isDefined, constant(0));
      return;
    }
    const joined = this.#join(term);
    if (!this.#holder) {
      const isNumber = joined.kind === 'scalar' && joined.type === 'number';
      if (!isNumber && builder.loops.some((start) => start < this.#readAt)) {
        builder.refuse(
          `${this.#name} is read earlier in this loop, where its shape is not known. Give it ${describeTerm(joined)} where it is declared`,
        );
      }
      this.#holder = isNumber ? this.#number : this.#holderFor(joined);
    }
    this.#copyIn(this.#holder, joined);
    if (this.#holder !== this.#number) builder.assign(this.#isDefined, constant(1));
  }

  /** One object in place of a choice between objects of one shape. */
  #join(term: Term): Term {
    const builder: Builder = this.#builder;
    if (term.kind !== 'choice') return term;
    const options = term.options.map((option) => this.#join(option));
    const [first] = options as [Term];
    if (!options.every((each) => isAggregate(each) && describeTerm(each) === describeTerm(first))) {
      const isBigInt = options.some((each) => each.kind === 'scalar' && each.type === 'bigint');
      return isBigInt ? present(builder, term) : term;
    }
    const members = new Map(
      (options as Aggregate[]).map((each) => {
        freeze(builder, each);
        return [each as Term, new Map(entriesOf(builder, each))];
      }),
    );
    const entries = Array.from((first as Aggregate).fields.keys(), (key) => {
      const member = (option: Term): Term => members.get(option)?.get(key) as Term;
      return [key, mapChoice(builder, { ...term, options }, member)] as const;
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
      const given = isUndefined(term) ? 'undefined' : describeTerm(term);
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

function hasShape({ kind, fields }: Aggregate, holder: Extract<Holder, { members: unknown }>) {
  const { members } = holder;
  const hasKeys = fields.size === members.size && [...fields.keys()].every((k) => members.has(k));
  return kind === holder.kind && hasKeys;
}
