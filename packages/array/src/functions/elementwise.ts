export * from './elementwise/arithmetic.ts';
export * from './elementwise/comparisons.ts';
export * from './elementwise/complex-parts.ts';
export * from './elementwise/floats.ts';
export * from './elementwise/logic.ts';
export * from './elementwise/powers.ts';
export * from './elementwise/rounding.ts';
export * from './elementwise/trigonometry.ts';
