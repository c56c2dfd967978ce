export { argsort, scan, scatter, sort } from './build.ts';
export { type Routine, routineOf, SCRATCH } from './routine.ts';
export { type Side, searchSorted } from './search.ts';
export { ROUTINE_TUNING } from './tuning.ts';
