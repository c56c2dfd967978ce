// Reading and writing `object.name` and `object[index]`.
import { constant, constantOf, type Label, type Value } from '../ir/program.ts';
import type { Builder } from './builder.ts';
import { choose, isChosen, mapChoice, numberOf, present, scalarOf, sizeOf } from './choices.ts';
import { elementAt, storeAt } from './memory.ts';
import {
  type Aggregate,
  aggregate,
  type Callable,
  checkFieldCount,
  describeTerm,
  type Field,
  isAggregate,
  type Memory,
  NO_STRINGS,
  readField,
  type Term,
} from './terms.ts';

/** A name, or an index. */
export type Key = string | Value;

function fieldAt(array: Aggregate, index: Value): Field | undefined {
  const known = constantOf(index)?.value;
  return typeof known === 'number' ? array.fields.get(`${known}`) : undefined;
}

function lacking(builder: Builder, object: Term, key: Key): never {
  if (object.kind === 'text') builder.refuse(NO_STRINGS);
  const what = describeTerm(object);
  if (typeof key !== 'string') builder.refuse(`Only an array has indices, and this is ${what}`);
  if (object.kind === 'array' || object.kind === 'memory') {
    builder.refuse(`Arrays have no ${key} in a kernel. Write a loop over their indices`);
  }
  if (object.kind === 'scalar' || object.kind === 'null') {
    builder.refuse(
      `Only an object has members, and this is ${what}. Where a loop puts an object into a variable, give it one at its declaration too`,
    );
  }
  const title = isAggregate(object) ? object.title : undefined;
  const names = object.kind === 'callable' ? Object.keys(object.members ?? {}) : [];
  if (title) names.push(...(object as Aggregate).fields.keys());
  const cure =
    names.length > 0 ? `Use one of ${names.join(', ')}` : 'Declare it where that is made';
  builder.refuse(
    `There is no ${key} in ${title ?? (object.kind === 'callable' ? object.name : what)}. ${cure}`,
  );
}

/** Runs `visit` for each index of an array, in a loop of the kernel. It can jump to either label. */
export function forEachIndex(
  builder: Builder,
  array: Term,
  visit: (index: Value, end: Label, next: Label) => void,
): void {
  const length = getMember(builder, array, 'length') as Value;
  const counter = builder.variable('number');
  builder.assign(counter, constant(0));
  builder.block((end) =>
    builder.loop(() => {
      const index = builder.read(counter);
      builder.leaveIf(builder.apply('<=', length, index), () => builder.jump(end));
      builder.block((next) => visit(index, end, next));
      builder.assign(counter, builder.apply('+', index, constant(1)));
    }),
  );
}

function fillMethod(builder: Builder, array: Aggregate | Memory): Callable {
  const call = ([value = constant(undefined), start]: readonly Term[]): Term => {
    if (start) builder.refuse('fill takes only its value here. Write a loop to fill a part');
    if (array.kind === 'memory') {
      forEachIndex(builder, array, (index) => storeAt(builder, array, index, value));
    } else {
      for (const key of array.fields.keys()) setMember(builder, array, constant(+key), value);
    }
    return array;
  };
  return { kind: 'callable', name: 'fill', call };
}

function namedMember(builder: Builder, object: Term, name: string): Term | undefined {
  if (object.kind === 'callable') {
    return Object.hasOwn(object.members ?? {}, name) ? object.members?.[name] : undefined;
  }
  if (object.kind === 'object') {
    const field = object.fields.get(name);
    const isAbsent = !object.title && !(name in Object.prototype);
    return field ? readField(builder, field) : isAbsent ? constant(undefined) : undefined;
  }
  if (object.kind !== 'array' && object.kind !== 'memory') return undefined;
  if (name === 'fill') return fillMethod(builder, object);
  if (object.kind !== 'memory') return name === 'length' ? constant(object.fields.size) : undefined;
  if (name !== 'shape' && name !== 'strides')
    return name === 'length' ? object.shape[0] : undefined;
  return aggregate(builder, 'array', object[name].entries(), { readOnly: `${name} is read-only` });
}

/** A read has a check, or loads, unless it is of a name or of a plain array's known index. */
function isPureRead(object: Term, key: Key): boolean {
  if (object.kind === 'choice') return object.options.every((each) => isPureRead(each, key));
  return typeof key === 'string' || (object.kind === 'array' && fieldAt(object, key) !== undefined);
}

export function getMember(builder: Builder, term: Term, key: Key): Term {
  const object = present(builder, term);
  if (object.kind === 'choice') {
    // As in `const hit = isNear && { t }`, whose members are read only where it is truthy.
    const member = (option: Term): Term =>
      option.kind === 'scalar' ? constant(undefined) : getMember(builder, option, key);
    if (isPureRead(object, key)) return mapChoice(builder, object, member);
    builder.effect('check', [key as Value, getMember(builder, object, 'length') as Value]);
    return uncheckedElement(builder, object, key as Value);
  }
  if (typeof key === 'string')
    return namedMember(builder, object, key) ?? lacking(builder, object, key);
  if (object.kind === 'memory') return elementAt(builder, object, key);
  if (object.kind !== 'array') lacking(builder, object, key);
  if (!fieldAt(object, key)) builder.effect('check', [key, constant(object.fields.size)]);
  return uncheckedElement(builder, object, key);
}

function uncheckedElement(builder: Builder, array: Term, index: Value): Term {
  if (array.kind === 'choice') {
    return mapChoice(builder, array, (option) => uncheckedElement(builder, option, index));
  }
  if (array.kind !== 'array') {
    builder.refuse(
      'This may be one of several arrays of different types. Index each in a branch of its own',
    );
  }
  const field = fieldAt(array, index);
  if (field) return readField(builder, field);
  const elements = Array.from(array.fields.values(), (each) => readField(builder, each));
  return choose(builder, index, elements);
}

/** Writes a member. With a `guard`, it does so only where that holds. */
export function setMember(
  builder: Builder,
  term: Term,
  key: Key,
  value: Term,
  guard?: Value,
): void {
  const object = guard ? term : present(builder, term);
  const guarded = (index: Value, at: number): Value => {
    const isThis = isChosen(builder, index, at);
    return guard ? builder.apply('&&', guard, isThis) : isThis;
  };
  if (!guard && typeof key !== 'string' && object.kind !== 'memory') {
    if (object.kind !== 'choice' && object.kind !== 'array') lacking(builder, object, key);
    if (object.kind === 'array' && object.fields.size === 0) {
      builder.refuse('An array cannot grow in a kernel. Make it with new Array(length).fill(0)');
    }
    if (!isPureRead(object, key)) {
      builder.effect('check', [key, getMember(builder, object, 'length') as Value]);
    }
  }
  if (object.kind === 'choice') {
    for (const [at, option] of object.options.entries()) {
      setMember(builder, option, key, value, guarded(object.index, at));
    }
  } else if (object.kind === 'memory' && typeof key !== 'string') {
    builder.branch(guard ?? constant(true), () => storeAt(builder, object, key, value));
  } else if (object.kind === 'array' && typeof key !== 'string') {
    const known = fieldAt(object, key);
    if (known) writeField(builder, object, known, value, guard);
    for (const [at, field] of known ? [] : object.fields) {
      writeField(builder, object, field, value, guarded(key, Number(at)));
    }
  } else {
    const field = object.kind === 'object' && object.fields.get(key as string);
    if (!field && isAggregate(object) && object.kind === 'object') lacking(builder, object, key);
    if (!field)
      builder.refuse(`This member of ${describeTerm(object)} cannot be assigned. Use a variable`);
    writeField(builder, object as Aggregate, field, value, guard);
  }
}

function writeField(
  builder: Builder,
  object: Aggregate,
  field: Field,
  term: Term,
  guard: Value | undefined,
): void {
  if (object.readOnly) builder.refuse(object.readOnly);
  if (!('variable' in field) || isAggregate(term) || term.kind === 'memory') {
    builder.refuse(
      'Only a member that holds a number can be assigned, and only a number. Assign each of its own members, or keep it in a variable',
    );
  }
  const { variable } = field;
  const value = variable.type === 'number' ? numberOf(builder, term) : scalarOf(builder, term);
  if (value.type !== variable.type) builder.refuse('This holds a bigint. Convert with BigInt()');
  object.writtenAt = builder.step();
  field.first = undefined;
  const written = guard ? builder.apply('select', guard, value, builder.read(variable)) : value;
  builder.assign(variable, written);
}

/** The elements of an array whose length is known, as a spread gives them. */
export function elementsOf(builder: Builder, array: Term): Term[] {
  if (!['array', 'memory', 'choice'].includes(array.kind)) lacking(builder, array, constant(0));
  const lengthOf = (term: Term): Term[] =>
    term.kind === 'choice' ? term.options.flatMap(lengthOf) : [getMember(builder, term, 'length')];
  const known = present(builder, array);
  const sizes = lengthOf(known).map((each) => sizeOf(builder, each, 'The length of this array'));
  const [length, other] = new Set(sizes);
  if (other !== undefined) builder.refuse('These arrays differ in length. Give them the same');
  checkFieldCount(builder, length as number);
  return Array.from({ length: length as number }, (_, at) =>
    getMember(builder, known, constant(at)),
  );
}
