export * from './child.ts';
export * from './dice.ts';
export * from './event-loop.ts';
export * from './fake-driver.ts';
export * from './native-fixtures.ts';
export * from './numeric.ts';
export { pythonPath, pytorchPath } from './python.ts';
