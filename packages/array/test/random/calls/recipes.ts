import type { Recipe } from '../draft.ts';

/** The same recipe for each of some names. */
export const each = (names: string, recipe: Recipe): Record<string, Recipe> =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, recipe]));

/** The numbers from 0 up to, but without, `length`. */
export const range = (length: number): number[] => [...Array(length).keys()];
