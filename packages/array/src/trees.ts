// Arrays inside the lists and plain objects that functions take and give.
import { NDArray } from './ndarray.ts';

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** A copy of `value` with each array replaced. */
export function mapArrays<V>(value: V, replace: (array: NDArray) => unknown): V {
  if (value instanceof NDArray) return replace(value) as V;
  if (Array.isArray(value)) return value.map((each) => mapArrays(each, replace)) as V;
  if (!isPlainObject(value)) return value;
  const entries = Object.entries(value).map(([key, each]) => [key, mapArrays(each, replace)]);
  return Object.fromEntries(entries);
}

/** The arrays that can be reached from `value`, through collections and the fields of any object. */
export function arraysIn(value: unknown): NDArray[] {
  const arrays: NDArray[] = [];
  // A Set's iterator also visits what is added meanwhile.
  const reached = new Set([value]);
  for (const each of reached) {
    if (each instanceof NDArray) arrays.push(each);
    else if (typeof each === 'object' && each !== null && !ArrayBuffer.isView(each)) {
      const inner =
        each instanceof Map || each instanceof Set ? each.values() : Object.values(each);
      for (const item of inner) if (typeof item === 'object') reached.add(item);
    }
  }
  return arrays;
}
