// What a list of indices selects of an array, by NumPy's rules.
import { ArgumentError } from '@warpline/core';
import {
  checkInteger,
  describe,
  product,
  type Shape,
  sameShape,
  showShape,
} from '@warpline/core/library';
import { isTypedArray } from '../host-data.ts';
import { checkIndexData, type IndexData, type IntegerData } from '../index-data.ts';
import { NDArray } from '../ndarray.ts';
import { MOST_AXES } from '../operands.ts';

/** Booleans, or lists of them to any depth. */
export type MaskData = boolean | readonly MaskData[];

/**
 * What indexes an axis: a position, negative from the end; a slice as Python writes it, such as `'1:'`
 * or `'::-1'`; integers or a mask, in an array or a list. `null` adds an axis of size 1, and `'...'`
 * stands for all axes that no other index takes.
 */
export type Index = string | null | IntegerData | MaskData;

/** `length` positions along an axis, `step` apart. */
export interface Range {
  readonly start: number;
  readonly step: number;
  readonly length: number;
}

/** Integers or a mask, for `rank` axes from `axis` on. */
export interface ArrayIndex extends IndexData {
  readonly axis: number;
  readonly rank: number;
}

/** Stands in `Selection.axes` for an axis that the array does not have. */
const NEW_AXIS = -1;

export interface Selection {
  /** That of the array. */
  readonly shape: Shape;
  /** One for each of its axes, and undefined where an array indexes that. */
  readonly ranges: readonly (Range | undefined)[];
  /** For each axis of the result that no array makes, the axis whose range it runs along. */
  readonly axes: Shape;
  /** Where among those the axes of the broadcast index arrays go. */
  readonly place: number;
  readonly arrays: readonly ArrayIndex[];
}

export const wholeAxis = (length: number): Range => ({ start: 0, step: 1, length });

/** The parts of the error of an index outside an axis. */
export const rangeOfIndex = (axis: number, size: number): [argument: string, expected: string] => [
  `An index of axis ${axis}`,
  size > 0 ? `from ${-size} to ${size - 1}` : 'a slice, since that axis is empty',
];

/** A position from the start, of one that may count from the end. */
export function checkPosition(index: number | bigint, axis: number, size: number): number {
  const position = Number(index);
  if (position >= -size && position < size) return position < 0 ? position + size : position + 0;
  throw new ArgumentError(...rangeOfIndex(axis, size), `${index}`);
}

const BOUND = String.raw`\s*(?:([+-]?\d+)\s*)?`;
const SLICE = new RegExp(`^${BOUND}:${BOUND}(?::${BOUND})?$`);

function rangeOfSlice(text: string, size: number): Range {
  const [isSlice, from, to, by = 1] = SLICE.exec(text) ?? [];
  if (!isSlice) {
    const expected = "'...' or a slice of integers, such as ':', '1:' or '-3:7:2'";
    throw new ArgumentError('An index that is a string', expected, describe(text));
  }
  const step = Number(by);
  if (step === 0) throw new ArgumentError('The step of a slice', 'other than 0', describe(text));
  const [least, greatest] = step > 0 ? [0, size] : [-1, size - 1];
  const clamp = (bound: number): number =>
    Math.min(Math.max(bound < 0 ? bound + size : bound, least), greatest);
  const start = from === undefined ? (step > 0 ? least : greatest) : clamp(Number(from));
  const stop = to === undefined ? (step > 0 ? greatest : least) : clamp(Number(to));
  if (step > 0 ? stop <= start : stop >= start) return wholeAxis(0);
  const length = Math.ceil((stop - start) / step);
  return length > 1 ? { start, step, length } : { start, step: 1, length: 1 };
}

type Entry = number | bigint | string | null | IndexData;

function entryOf(index: unknown): Entry {
  if (index === null || typeof index === 'bigint') return index;
  if (typeof index === 'string') return index.trim();
  if (Number.isInteger(index)) return index as number;
  if (
    index instanceof NDArray ||
    Array.isArray(index) ||
    isTypedArray(index) ||
    typeof index === 'boolean'
  ) {
    return checkIndexData(index, 'An index array');
  }
  const expected =
    "an integer, a slice such as '1:', '...', null, or integers or a mask in an array";
  throw new ArgumentError('Each index', expected, describe(index));
}

/** How many axes an entry takes, of which an ellipsis is not yet told. */
function rankOf(entry: Entry): number {
  if (entry === null || entry === '...') return 0;
  return typeof entry === 'object' && entry.isMask ? entry.shape.length : 1;
}

function arrayIndex(data: IndexData, shape: Shape, axis: number): ArrayIndex {
  const rank = rankOf(data);
  const masked = shape.slice(axis, axis + rank);
  if (data.isMask && !sameShape(data.shape, masked)) {
    const expected = `${showShape(masked)}, as the array's is from axis ${axis} on`;
    throw new ArgumentError('The shape of a mask', expected, showShape(data.shape));
  }
  return { ...data, axis, rank };
}

/** Checks all but the values of index arrays, and how those broadcast. */
export function selectionOf(shape: Shape, indices: readonly unknown[]): Selection {
  const entries: Entry[] = [];
  let taken = 0;
  for (const index of indices) {
    const entry = entryOf(index);
    entries.push(entry);
    taken += rankOf(entry);
  }
  if (taken > shape.length) {
    const expected = `for at most ${shape.length} axes, in an array of shape ${showShape(shape)}`;
    throw new ArgumentError('The indices', expected, `indices for ${taken}`);
  }
  const ellipsis = entries.indexOf('...');
  if (ellipsis < 0) entries.push('...');
  else if (entries.includes('...', ellipsis + 1)) {
    throw new ArgumentError('The indices', "a list with at most one '...'", 'one with several');
  }

  const ranges: (Range | undefined)[] = [];
  const axes: number[] = [];
  const arrays: ArrayIndex[] = [];
  // Index arrays and integers that stand together keep their place. Otherwise their axes go first.
  let place = -1;
  let lastPick = -1;
  for (let at = 0; at < entries.length; at++) {
    const entry = entries[at] as Entry;
    const axis = ranges.length;
    const size = shape[axis] as number;
    if (entry === null) axes.push(NEW_AXIS);
    else if (entry === '...') {
      for (let each = axis; each < axis + shape.length - taken; each++) {
        axes.push(each);
        ranges.push(wholeAxis(shape[each] as number));
      }
    } else if (typeof entry === 'string') {
      axes.push(axis);
      ranges.push(rangeOfSlice(entry, size));
    } else {
      if (place < 0) place = axes.length;
      else if (lastPick !== at - 1) place = 0;
      lastPick = at;
      if (typeof entry === 'object') {
        arrays.push(arrayIndex(entry, shape, axis));
        ranges.push(...Array<undefined>(rankOf(entry)));
      } else ranges.push({ start: checkPosition(entry, axis, size), step: 1, length: 1 });
    }
  }
  checkInteger(axes.length, 'The number of axes of the result', 0, MOST_AXES);
  return { shape, ranges, axes, place: Math.max(place, 0), arrays };
}

/** The shape of what is selected, where the index arrays broadcast to `indexShape`. */
export function selectedShape({ ranges, axes, place }: Selection, indexShape: Shape): Shape {
  const sizes = axes.map((axis) => (axis === NEW_AXIS ? 1 : (ranges[axis] as Range).length));
  return indexShape.length === 0 ? sizes : sizes.toSpliced(place, 0, ...indexShape);
}

/** How many elements the axes of an index have together. */
export const extentOf = (shape: Shape, { axis, rank }: ArrayIndex): number =>
  product(shape.slice(axis, axis + rank));
