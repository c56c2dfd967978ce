// Every function of the namespace. These files export nothing else, apart from types.

export * from './asarray.ts';
export * from './constants.ts';
export * from './creation.ts';
export * from './cumulative.ts';
export * from './data-types.ts';
export * from './elementwise.ts';
export * from './evaluation.ts';
export * from './files.ts';
export * from './histograms.ts';
export * from './indexing.ts';
export * from './joining.ts';
export * from './manipulation.ts';
export * from './map.ts';
export * from './nan-statistics.ts';
export * from './nonzero.ts';
export * from './padding.ts';
export * from './products.ts';
export * from './quantiles.ts';
export * from './ranges.ts';
export * from './repeating.ts';
export * from './searching.ts';
export * from './sets.ts';
export * from './softmax.ts';
export * from './sorting.ts';
export * from './statistics.ts';
