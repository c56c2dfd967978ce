import { cacheKey } from '@warpline/core/internal';
import { tokenize } from '../lexer.ts';
import { lineOf } from '../source.ts';
import type { Token } from '../syntax.ts';
import { MacroTable } from './macros.ts';

/** The macros that OCCA 2.0 and standard C define. */
export function predefinedMacros(
  mode: string,
  onGpu: boolean,
  inputs: readonly { text: string }[],
): MacroTable {
  let counter = 0;
  let hash: string | undefined;
  const [, month, day, year, time] = new Date().toString().split(' ');
  const values: Record<string, (at: Token) => string | number> = {
    OCCA_MAJOR_VERSION: () => 2,
    OCCA_MINOR_VERSION: () => 0,
    OCCA_PATCH_VERSION: () => 0,
    OCCA_VERSION: () => 20000,
    OKL_VERSION: () => 20000,
    __OKL__: () => 1,
    __OCCA__: () => 1,
    OKL_MODE: () => `"${mode.toUpperCase()}"`,
    OKL_KERNEL_HASH: () => {
      hash ??= cacheKey(inputs.map(({ text }) => text)).slice(0, 16);
      return `"${hash}"`;
    },
    __FILE__: ({ source }) => JSON.stringify(source?.name ?? ''),
    __LINE__: ({ source, offset }) => (source ? lineOf(source, offset) : 0),
    __DATE__: () => `"${month} ${day?.replace(/^0/, ' ')} ${year}"`,
    __TIME__: () => `"${time}"`,
    __COUNTER__: () => counter++,
    ...(onGpu && { OCCA_USING_GPU: () => 1 }),
  };
  const macros = new MacroTable();
  for (const [name, value] of Object.entries(values)) {
    const body = (at: Token): Token[] => tokenize(String(value(at)));
    macros.set(name, { parameters: undefined, variadic: false, body, busy: false });
  }
  return macros;
}
