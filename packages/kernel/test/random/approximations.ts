// Results that may differ from JavaScript's in the last digits. They are stored at once, and never
// read, so no branch depends on them. The reference works out how far off each may be.
import { convert } from '@warpline/core';
import type { Draft } from './draft.ts';
import { expression } from './expressions.ts';
import { forReference } from './program.ts';

const UNARY =
  'acos acosh asin asinh atan atanh cbrt cos cosh exp expm1 log log10 log1p log2 sin sinh tan tanh'.split(
    ' ',
  );

/** CUDA and glibc document at most 4 ulp for each of these functions, and V8's are within 2. */
const FUNCTION_ULPS = 6;

const FORMATS = {
  f32: { epsilon: 2 ** -23, least: 2 ** -149 },
  f64: { epsilon: 2 ** -52, least: 2 ** -1074 },
};

type Precision = keyof typeof FORMATS;

/** Stores `value`, which may be off by so many last places of `size`. */
function store(draft: Draft, dtype: Precision, value: string, ulps: number, size: string): string {
  const { epsilon, least } = FORMATS[dtype];
  const bound = `${ulps} * Math.max(${epsilon} * ${size}, ${least})`;
  return `${draft.result(dtype)} = ${forReference(`within(${bound}, `)}${value}${forReference(')')};`;
}

function transcendental(draft: Draft, dtype: Precision): string {
  const { dice } = draft;
  const operand = () =>
    expression(draft, dtype === 'f32' ? 'single' : dice.pick(['integer', 'number', 'double']), 1);
  const operands = `const x = ${operand()}, y = ${operand()};`;
  const call = dice.oneIn(3)
    ? dice.pick([
        'Math.atan2(x, y)',
        'Math.hypot(x, y)',
        'Math.hypot(x, y, 2)',
        'Math.pow(x, y)',
        'x ** y',
        'x ** 3',
        'x ** 0.5',
        'x ** -1',
      ])
    : `Math.${dice.pick(UNARY)}(x)`;
  return `{\n${operands}\n${store(draft, dtype, call, FUNCTION_ULPS, `Math.abs(${call})`)}\n}`;
}

/**
 * Each term of a sum of n meets at most n + 3 roundings of half an ulp: those of two factors that
 * take the float's type, of two products, and of n - 1 sums. The reference's own may be as many.
 */
function sumOfProducts(draft: Draft, dtype: Precision): string {
  const { dice } = draft;
  const count = 2 + dice.below(6);
  const moderate = Array.from({ length: 16 }, () => (dice.below(2 ** 30) - 2 ** 29) / 1e7);
  const x = draft.addArray('x', dtype, convert(moderate, dtype));
  const term = `${x}[(id + k) & 15] * ${dice.pick([`${x}[k]`, '0.1', '(id + 16777217)', `k * ${x}[15 - k]`, '(k / 3)'])}`;
  return `{
let sum = 0${forReference(', size = 0')};
for (let k = 0; k < ${count}; k++) sum ${dice.pick('+-')}= ${term}${forReference(`, size += Math.abs(${term})`)};
${store(draft, dtype, 'sum', count + 3, 'size')}
}`;
}

export function approximation(draft: Draft): string {
  const write = draft.dice.oneIn(5) ? sumOfProducts : transcendental;
  return write(draft, draft.dice.pick(['f32', 'f64']));
}
