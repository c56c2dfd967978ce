// What a kernel reads: its parameters, and its helpers and constants.
import { type DType, dtypes } from '@warpline/core';
import { NATIVE_DTYPES } from './aggregates.ts';
import { type Draft, emptyScope, kindOf } from './draft.ts';
import { type Axes, Helper, product, type Uses } from './program.ts';
import { functionParts } from './statements.ts';

const LIKELY_DTYPES: readonly DType[] = [
  ...dtypes,
  'i32',
  'i32',
  'i32',
  'u32',
  'u32',
  'u32',
  'f64',
];

type Input = readonly [spec: unknown, argument: unknown];

/** Axes in any order, with gaps, reversed or repeated. Gives the length of the data too. */
function randomAxes({ dice }: Draft): [Axes, number] {
  const shape = dice.some(1, 3, () => 1 + dice.below(5));
  if (dice.oneIn(3)) return [{ shape }, product(shape)];
  const strides = shape.map(() => dice.pick([0, 1, 1, 2, 5, 7, 26, -1, -6]));
  const reach = (sign: number) =>
    shape.reduce((sum, size, axis) => sum + (size - 1) * Math.max(sign * strides[axis], 0), 0);
  const offset = reach(-1) + dice.below(3);
  return [{ shape, strides, offset }, offset + reach(1) + 1];
}

/** A parameter or a member of one, which the kernel knows as `name`. */
function input(draft: Draft, name: string, elementType: DType | undefined, depth: number): Input {
  const { dice, values, scope } = draft;
  const dtype = dice.pick(LIKELY_DTYPES);
  const [type, kind] = [dtype === elementType ? 'T' : dtype, kindOf(dtype)];
  const qualifier = dice.pick(['', 'const ']);
  const scalar = (): Input => {
    scope.variables.push({ name, kind });
    return [type, values.scalar(dtype)];
  };
  const flat = (): Input => {
    const length = dice.pick([1, 4, 7, 9, 37, 101]);
    scope.arrays.push({ name, kind, shape: [length] });
    scope.variables.push({ name: `${name}.length`, kind: 'integer' });
    return [`${qualifier}${type}*`, draft.addBuffer(name, dtype, values.array(dtype, length))];
  };
  const withAxes = (): Input => {
    const [axes, length] = randomAxes(draft);
    const { shape } = axes;
    scope.arrays.push({ name, kind, shape });
    // The stride of an axis with one element means nothing.
    const axis = dice.below(shape.length);
    const member = shape[axis] > 1 && dice.oneIn(2) ? 'strides' : 'shape';
    scope.variables.push({ name: `${name}.${member}[${axis}]`, kind: 'integer' });
    const argument = draft.addBuffer(name, dtype, values.array(dtype, length), axes);
    return [`${qualifier}${type}${'[]'.repeat(shape.length)}`, argument];
  };
  const list = (): Input => {
    const items = dice.some(1, 4, () => values.scalar(dtype));
    scope.arrays.push({ name, kind, shape: [items.length] });
    return [[type, items.length], items];
  };
  const struct = (): Input => {
    const members = dice.some(1, 3, (at) => input(draft, `${name}.m${at}`, elementType, depth - 1));
    const part = (which: number) =>
      Object.fromEntries(members.map((each, at) => [`m${at}`, each[which]]));
    return [part(0), part(1)];
  };
  return dice.pick([scalar, scalar, flat, withAxes, list, depth > 0 ? struct : flat])();
}

/** Declares parameters. Gives the statements that load a few values, which differ between threads. */
export function addInputs(draft: Draft, elementType: DType | undefined): string[] {
  const { dice, values } = draft;
  draft.addParameter('wide', 'f64', values.scalar('f64'));
  for (const name of dice.some(1, 3, () => draft.name('p'))) {
    draft.addParameter(name, ...input(draft, name, elementType, 2));
  }
  const loaded: DType[] = [...dice.some(2, 3, () => dice.pick(LIKELY_DTYPES)), 'u32', 'i32'];
  if (elementType) loaded.unshift(elementType);
  return loaded.map((dtype) => {
    const name = draft.addArray('x', dtype, values.array(dtype, draft.threads));
    if (dtype === elementType) draft.parameters[name] = 'T*';
    draft.scope.arrays.push({ name, kind: kindOf(dtype), shape: [draft.threads] });
    const isMutable = dice.oneIn(2);
    return `${isMutable ? 'let' : 'const'} ${draft.declare(kindOf(dtype), isMutable)} = ${name}[id];`;
  });
}

function helper(draft: Draft, depth: number): [string, Helper] {
  const { list, body, uses, ...callable } = draft.nested(() => {
    const uses = depth > 0 && draft.dice.oneIn(2) ? addUses(draft, depth - 1) : undefined;
    return { ...functionParts(draft, 1), uses };
  }, emptyScope(false));
  draft.scope.functions.push(callable);
  if (uses) list.unshift(`{ ${Object.keys(uses).join(', ')} }`);
  return [callable.name, new Helper(`(${list.join(', ')}) => ${body}`, uses)];
}

/** Makes helpers and constants, and brings them into scope. */
export function addUses(draft: Draft, depth: number): Uses {
  const { dice, values, scope } = draft;
  const entry = (): [string, unknown] => {
    if (dice.oneIn(2)) return helper(draft, depth);
    const name = draft.name('C');
    const dtype = dice.pick(NATIVE_DTYPES);
    const length = 1 + dice.below(6);
    const value = dice.pick([
      () => {
        scope.variables.push({ name, kind: 'integer' });
        return values.integer();
      },
      () => {
        scope.variables.push(
          { name: `${name}.size`, kind: 'number' },
          { name: `${name}.isOn`, kind: 'boolean' },
        );
        return { size: values.number(), isOn: dice.oneIn(2) };
      },
      () => {
        scope.arrays.push({ name, kind: 'number', shape: [length] });
        return Array.from({ length }, () => values.number());
      },
      () => {
        scope.arrays.push({ name, kind: kindOf(dtype), shape: [length] });
        return values.array(dtype, length);
      },
    ])();
    return [name, value];
  };
  return Object.fromEntries(dice.some(0, 3, entry));
}
