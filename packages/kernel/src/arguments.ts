// Checks the arguments of a launch or a simulation, and lists them as the CUDA function takes them.
import { ArgumentError } from '@warpline/core';
import {
  checkInteger,
  checkOptions,
  describe,
  offsetRange,
  packedStrides,
  scalarCodec,
  showShape,
} from '@warpline/core/internal';
import { MOST_ELEMENTS } from './ir/program.ts';
import type { Declared, DeclaredMemory, DeclaredObject } from './parameters.ts';
import type { View } from './types.ts';

/** Gives the array behind an argument, or throws. */
export type ArrayCheck = (value: unknown) => { readonly length: number };
/** Prepares the check of one parameter's arrays. `label` names it. */
export type ArrayChecker = (declared: DeclaredMemory, label: string) => ArrayCheck;

type Packer = (value: unknown, slots: unknown[]) => void;

const VIEW_KEYS = ['data', 'shape', 'strides', 'offset'];

function checkList(list: unknown, label: string, rank: number, least: number): number[] {
  if (Array.isArray(list) && list.length === rank) {
    return Array.from(list, (each) => checkInteger(each, label, least, MOST_ELEMENTS) + 0);
  }
  throw new ArgumentError(
    label,
    `${rank} integers`,
    Array.isArray(list) ? showShape(list) : describe(list),
  );
}

function viewPacker({ rank }: DeclaredMemory, label: string, checkArray: ArrayCheck): Packer {
  return (value, slots) => {
    if (typeof value !== 'object' || value === null || !('shape' in value)) {
      throw new ArgumentError(
        label,
        `{ data, shape } or an array with ${rank} axes`,
        describe(value),
      );
    }
    const view = ('data' in value ? value : { data: value, shape: value.shape }) as View<unknown>;
    checkOptions(view, label, VIEW_KEYS);
    const array = checkArray(view.data);
    const shape = checkList(view.shape, `${label}: its shape`, rank, 0);
    const strides = checkList(
      view.strides ?? packedStrides(shape),
      `${label}: its strides`,
      rank,
      -MOST_ELEMENTS,
    );
    const offset = checkInteger(view.offset ?? 0, `${label}: its offset`, 0, array.length);
    const [least, greatest] = offsetRange({ shape, strides });
    const isEmpty = shape.includes(0);
    if (!isEmpty && (offset + least < 0 || offset + greatest >= array.length)) {
      const received = `one from ${offset + least} to ${offset + greatest}`;
      throw new ArgumentError(label, `a view within its ${array.length} elements`, received);
    }
    // The strides of an empty view address nothing, and must not overflow the offset of a row.
    slots.push(array, offset, ...shape, ...(isEmpty ? strides.fill(0) : strides));
  };
}

function packerFor(
  declared: Declared,
  labelOf: (path: string) => string,
  checker: ArrayChecker,
): Packer {
  const label = labelOf(declared.path);
  if (declared.kind === 'scalar') {
    const { accepts, expected } = scalarCodec(declared.dtype);
    return (value, slots) => {
      if (!accepts(value)) throw new ArgumentError(label, expected, describe(value));
      slots.push(value);
    };
  }
  if (declared.kind === 'memory') {
    const checkArray = checker(declared, label);
    if (declared.rank > 0) return viewPacker(declared, label, checkArray);
    return (value, slots) => {
      const array = checkArray(value);
      slots.push(array, array.length);
    };
  }
  const keys = declared.members.map(([key]) => key);
  const packers = declared.members.map(([, member]) => packerFor(member, labelOf, checker));
  return (value, slots) => {
    if (declared.kind === 'object') checkOptions(value, label, keys);
    else if ((value as ArrayLike<unknown> | undefined)?.length !== keys.length) {
      throw new ArgumentError(label, `an array of ${keys.length}`, describe(value));
    }
    for (const [at, key] of keys.entries()) {
      (packers[at] as Packer)((value as Record<string, unknown>)[key], slots);
    }
  };
}

/** Prepares what turns the arguments of one call into a value for each slot. */
export function argumentPacker(
  kernel: string,
  { members }: DeclaredObject,
  checker: ArrayChecker,
): (args: readonly unknown[]) => unknown[] {
  const packers = members.map(([, member], at) =>
    packerFor(member, (path) => `Argument ${at + 1} (${path}) of ${kernel}`, checker),
  );
  const label = `The argument count of ${kernel}(${members.map(([key]) => key).join(', ')})`;
  return (args) => {
    if (args.length !== packers.length)
      throw new ArgumentError(label, `${packers.length}`, `${args.length}`);
    const slots: unknown[] = [];
    for (let at = 0; at < packers.length; at++) (packers[at] as Packer)(args[at], slots);
    return slots;
  };
}
