import type { Failure, Outcome, Program } from './program.ts';
import type { Expected } from './reference.ts';
import { decode, literal } from './values.ts';

function describe({ index, length }: Failure): string {
  // -0 is the index 0.
  return index === undefined ? 'an assertion' : `the index ${index} with the length ${length}`;
}

function isWithin(got: number, wanted: number, bound: number | undefined): boolean {
  // Zeros, infinities and NaN are no matter of rounding.
  return got !== wanted && Number.isFinite(wanted) && Math.abs(got - wanted) <= bound;
}

/** Says how an outcome differs from JavaScript's, if it does. All NaNs are alike, but 0 is not -0. */
export function difference(
  program: Program,
  expected: Expected,
  { buffers, failure }: Outcome,
): string | undefined {
  const failures = new Set(expected.failures.map(describe));
  if (failure ? !failures.has(describe(failure)) : failures.size > 0) {
    const wanted = [...failures].slice(0, 4).join(' or ') || 'nothing';
    return `It reports ${failure ? describe(failure) : 'nothing'}, not ${wanted}`;
  }
  // What the others make of a thread that failed is not defined.
  if (failure && (program.cooperates || !buffers)) return undefined;
  for (const [name, { dtype }] of Object.entries(program.buffers)) {
    const [got, wanted] = [buffers[name], expected.buffers[name]].map((data) =>
      decode(dtype, data),
    );
    const bounds = expected.bounds.get(expected.buffers[name]);
    for (let at = 0; at < wanted.length; at++) {
      if (Object.is(got[at], wanted[at])) continue;
      if (bounds.has(at) && isWithin(got[at] as number, wanted[at] as number, bounds.get(at)))
        continue;
      return `Element ${at} of ${name} is ${literal(got[at])}, not ${literal(wanted[at])}`;
    }
  }
  return undefined;
}
