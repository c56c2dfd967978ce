// Every function of the namespace: how to call it at random, or why that is not done.
import type { Recipe } from '../draft.ts';
import { ELEMENTWISE, QUERIES } from './elementwise.ts';
import { basicSlice, INDEXING, lookUp } from './indexing.ts';
import { PRODUCTS } from './products.ts';
import { STATISTICS } from './statistics.ts';
import { CREATION, MANIPULATION, VIEWS } from './structure.ts';

export const RECIPES: Readonly<Record<string, Recipe>> = {
  ...ELEMENTWISE,
  ...QUERIES,
  ...CREATION,
  ...VIEWS,
  ...MANIPULATION,
  ...INDEXING,
  ...STATISTICS,
  ...PRODUCTS,
};

const STRUCTURE = 'It gives programs their structure, in source.ts and execute.ts';
const NO_VALUES = 'It gives no values that NumPy could check';
const FILES = 'Files have tests of their own';

/** The functions without a recipe, each with the reason. */
export const NOT_GENERATED: Readonly<Record<string, string>> = {
  evaluate: STRUCTURE,
  scope: STRUCTURE,
  jit: STRUCTURE,
  dispose: NO_VALUES,
  explain: NO_VALUES,
  synchronize: NO_VALUES,
  map: 'Its reference is JavaScript, in map.ts',
  load: FILES,
  save: FILES,
};

export type Choice = readonly [name: string, recipe: Recipe];

const choices = (names: string): Choice[] =>
  names.split(' ').map((name) => [name, RECIPES[name] as Recipe]);

/** Groups of calls, of which each is as likely to stand beside a program's subject. Most fuse with it. */
export const NEIGHBOURS: readonly (readonly Choice[])[] = [
  Object.entries(ELEMENTWISE),
  Object.entries(ELEMENTWISE),
  choices('add subtract multiply divide where astype'),
  choices('add subtract multiply negative abs maximum'),
  Object.entries(VIEWS),
  Object.entries(VIEWS),
  [
    ['slice', basicSlice],
    ['slice', basicSlice],
    ['slice', lookUp],
  ],
  choices(
    'slice withValues concat pad take sum sum max mean argmax cumulativeSum matmul permuteDims',
  ),
];
