// What an expression stands for while a kernel is compiled. Only scalars exist when it runs.
import type { DType } from '@warpline/core';
import { constantOf, type Value } from '../ir/program.ts';
import type { Builder } from './builder.ts';

/** A member of an object: a variable for a scalar that can change, and otherwise the term itself. */
export type Field =
  | { readonly term: Term }
  | {
      readonly variable: Value;
      /** What it got at its making and when, until it is written. */
      first?: { readonly value: Value; readonly time: number } | undefined;
    };

/** An object or a plain array. Each reference to it is this same term. */
export interface Aggregate {
  readonly kind: 'object' | 'array';
  readonly fields: Map<string, Field>;
  /** The builder's time at its making, and at the latest write to it. */
  readonly madeAt: number;
  writtenAt: number;
  /** Why it cannot be written, if so. */
  readOnly?: string;
  /** Where set, to read a member that it lacks is an error, and this says what the members are. */
  readonly title?: string;
}

/** Elements in memory, along one or more axes. */
export interface Memory {
  readonly kind: 'memory';
  readonly dtype: DType;
  readonly buffer: Value;
  readonly offset: Value;
  readonly shape: readonly Value[];
  readonly strides: readonly Value[];
  /** Whether it is a local array that each round of a loop makes anew in the same memory. */
  readonly isRemade?: boolean;
}

/** A function, or something built in that has members. */
export interface Callable {
  readonly kind: 'callable';
  readonly name: string;
  readonly call?: ((args: readonly Term[]) => Term) | undefined;
  readonly construct?: ((args: readonly Term[]) => Term) | undefined;
  readonly members?: Readonly<Record<string, Term>> | undefined;
}

/** A string, with the values that a template puts between its parts. */
export interface Text {
  readonly kind: 'text';
  readonly parts: readonly (string | Term)[];
}

/** One of several terms, which differ, are no choices and are not all scalars. `index` says which, when the kernel runs. */
export interface Choice {
  readonly kind: 'choice';
  readonly index: Value;
  readonly options: readonly Term[];
}

export type Term =
  Value | Aggregate | Memory | Callable | Text | Choice | { readonly kind: 'null' };

export const NULL: Term = { kind: 'null' };

const MOST_FIELDS = 256;

export const NO_STRINGS =
  'A string can stand only in console.log, thread.assert and throw. Use a number for each case';

export function isUndefined(term: Term): boolean {
  const known = term.kind === 'scalar' ? constantOf(term) : undefined;
  return known !== undefined && known.value === undefined;
}

export function isAggregate(term: Term): term is Aggregate {
  return term.kind === 'object' || term.kind === 'array';
}

/** The string, where a term is one with no values in it. */
export function plainText(term: Term | undefined): string | undefined {
  const isPlain = term?.kind === 'text' && term.parts.every((part) => typeof part === 'string');
  return isPlain ? term.parts.join('') : undefined;
}

export function describeTerm(term: Term): string {
  if (isUndefined(term)) return 'undefined';
  if (term.kind === 'scalar') return term.type === 'bigint' ? 'a bigint' : 'a number';
  if (term.kind === 'array') return `an array of ${term.fields.size}`;
  if (term.kind === 'object') return `an object { ${[...term.fields.keys()].join(', ')} }`;
  if (term.kind === 'memory') return `an array ${term.dtype}${'[]'.repeat(term.shape.length)}`;
  if (term.kind === 'choice') return [...new Set(term.options.map(describeTerm))].join(' or ');
  if (term.kind === 'callable') return term.call ? 'a function' : term.name;
  return term.kind === 'text' ? 'a string' : 'null';
}

export function checkFieldCount(builder: Builder, count: number): void {
  if (count <= MOST_FIELDS) return;
  builder.refuse(
    `An object or a plain array can have ${MOST_FIELDS} members, and not ${count}. Use a TypedArray`,
  );
}

/** A new object or array. With `readOnly`, its constants stay known. */
export function aggregate(
  builder: Builder,
  kind: Aggregate['kind'],
  members: Iterable<readonly [string | number, Term]>,
  options: Pick<Aggregate, 'readOnly' | 'title'> = {},
): Aggregate {
  const fields = new Map<string, Field>();
  for (const [key, term] of members) {
    const variable = term.kind === 'scalar' && !options.readOnly && builder.variable(term.type);
    if (variable) builder.assign(variable, term as Value);
    fields.set(
      `${key}`,
      variable ? { variable, first: { value: term as Value, time: builder.step() } } : { term },
    );
  }
  checkFieldCount(builder, fields.size);
  return { kind, fields, madeAt: builder.step(), writtenAt: 0, ...options };
}

export function readField(builder: Builder, field: Field): Term {
  if ('term' in field) return field.term;
  const { first } = field;
  // Only a loop can run a write that comes later in the text before this read.
  const isUnchanged = first && builder.loops.every((start) => start < first.time);
  return isUnchanged ? first.value : builder.read(field.variable);
}

/** The members as they are now. */
export function entriesOf(builder: Builder, { fields }: Aggregate): [string, Term][] {
  return Array.from(fields, ([key, field]) => [key, readField(builder, field)]);
}

/** Memory of the same kind as `memory`, with each of its scalars from `part`. */
export function mapMemory(memory: Memory, part: (pick: (from: Memory) => Value) => Value): Memory {
  const along = (key: 'shape' | 'strides'): Value[] =>
    memory[key].map((_, axis) => part((from) => from[key][axis] as Value));
  return {
    kind: 'memory',
    dtype: memory.dtype,
    buffer: part(({ buffer }) => buffer),
    offset: part(({ offset }) => offset),
    shape: along('shape'),
    strides: along('strides'),
  };
}

export function isSameMemoryKind(memory: Memory, other: Term): other is Memory {
  return (
    other.kind === 'memory' &&
    other.dtype === memory.dtype &&
    other.shape.length === memory.shape.length
  );
}
