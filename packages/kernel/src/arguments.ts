// Checks the arguments of a launch or a simulation, and lists them as the CUDA function takes them.
import { ArgumentError } from '@warpline/core';
import {
  checkInteger,
  checkOptions,
  describe,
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

function checkList(list: unknown, label: string, rank: number): readonly unknown[] {
  if (Array.isArray(list) && list.length === rank) return list;
  const received = Array.isArray(list) ? showShape(list) : describe(list);
  throw new ArgumentError(label, `${rank} integers`, received);
}

/** It runs at each launch, so it makes no lists of its own. */
function viewPacker({ rank }: DeclaredMemory, label: string, checkArray: ArrayCheck): Packer {
  const labels = {
    shape: `${label}: its shape`,
    strides: `${label}: its strides`,
    offset: `${label}: its offset`,
  };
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
    const shape = checkList(view.shape, labels.shape, rank);
    const strides =
      view.strides === undefined ? undefined : checkList(view.strides, labels.strides, rank);
    const offset = checkInteger(view.offset ?? 0, labels.offset, 0, array.length);
    const first = slots.push(array, offset);
    for (let count = 0; count < 2 * rank; count++) slots.push(0);
    let [least, greatest, packed] = [offset, offset, 1];
    for (let axis = rank - 1; axis >= 0; axis--) {
      const size = checkInteger(shape[axis], labels.shape, 0, MOST_ELEMENTS) + 0;
      const stride = strides
        ? checkInteger(strides[axis], labels.strides, -MOST_ELEMENTS, MOST_ELEMENTS) + 0
        : packed;
      slots[first + axis] = size;
      slots[first + rank + axis] = stride;
      least += (size - 1) * Math.min(stride, 0);
      greatest += (size - 1) * Math.max(stride, 0);
      packed *= size;
    }
    // The strides of an empty view address nothing, and must not overflow the offset of a row.
    if (packed === 0) slots.fill(0, first + rank);
    else if (least < 0 || greatest >= array.length) {
      const received = `one from ${least} to ${greatest}`;
      throw new ArgumentError(label, `a view within its ${array.length} elements`, received);
    }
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
