// Every function of the namespace. These files export nothing else, apart from types.
export * from './evaluation.ts';
