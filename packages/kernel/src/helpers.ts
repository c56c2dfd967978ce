import { ArgumentError } from '@warpline/core';
import { checkObject, describe } from '@warpline/core/internal';

interface HelperParts {
  readonly uses: object;
  readonly body: (...args: never[]) => unknown;
}

/** Registered, so that helpers from another copy of this package are recognised too. */
const PARTS = Symbol.for('warpline.helperParts');

export function helperPartsOf(fn: object): HelperParts | undefined {
  return (fn as { [PARTS]?: HelperParts })[PARTS];
}

export function checkFunction(value: unknown, argument: string): void {
  if (typeof value !== 'function') throw new ArgumentError(argument, 'a function', describe(value));
}

/**
 * A helper that needs other helpers or constants, which `body` gets as its first parameter. The
 * result takes the other parameters, in a kernel and in plain JavaScript.
 *
 * @example
 * const norm = defineFunction({ square }, ({ square }, x: number, y: number) => Math.sqrt(square(x) + square(y)));
 */
export function defineFunction<Uses extends object, Args extends unknown[], Result>(
  uses: Uses,
  body: (uses: Uses, ...args: Args) => Result,
): (...args: Args) => Result {
  checkObject(uses, 'uses');
  checkFunction(body, 'body');
  const parts = { uses: { ...uses }, body };
  return Object.assign((...args: Args) => body(parts.uses, ...args), { [PARTS]: parts });
}
