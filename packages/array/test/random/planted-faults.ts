// Slightly wrong functions, each of which the comparison must find.
import type { Arrays, NDArray } from '@warpline/array';
import { INEXACT } from './program.ts';

interface Fault {
  readonly title: string;
  /** The function that it replaces. */
  readonly subject: string;
  /** What the finding must say. */
  readonly finding: RegExp;
  plant(np: Arrays): (x: NDArray, ...rest: never[]) => unknown;
}

/** `x` made greater by so many epsilons of f32 or f64. Other types stay as they are. */
function nudged(np: Arrays, x: NDArray, epsilons: number): NDArray {
  return x.dtype === 'f32' || x.dtype === 'f64'
    ? x.multiply(1 + epsilons * np.finfo(x.dtype).eps)
    : x;
}

export const PLANTED_FAULTS: readonly Fault[] = [
  {
    title: 'a function that is off by 6 epsilons',
    subject: 'tanh',
    finding: /tanh: .* ± /,
    plant: (np) => (x) => nudged(np, np.tanh(x), 6),
  },
  {
    title: 'a root that is not correctly rounded',
    subject: 'sqrt',
    finding: /sqrt: .* are wrong/,
    plant: (np) => (x) => nudged(np, np.sqrt(x), 1),
  },
  {
    title: 'a sum that is off by 30 epsilons',
    subject: 'sum',
    finding: /sum: .* ± /,
    plant: (np) => (x, options) => nudged(np, np.sum(x, options), 30),
  },
  {
    title: 'the wrong sign of a zero',
    subject: 'negative',
    finding: /negative: .* is \(?0.*, not \(?-0/,
    plant: (np) => (x) => (INEXACT.includes(x.dtype) ? np.subtract(0, x) : np.negative(x)),
  },
  {
    title: 'a lost NaN',
    subject: 'max',
    finding: /max: .*, not nan/,
    plant: (np) => np.nanmax,
  },
  {
    title: 'the wrong type',
    subject: 'countNonzero',
    finding: /countNonzero: .* is i32 .*, not i64/,
    plant: (np) => (x, options) => np.countNonzero(x, options).astype('i32'),
  },
  {
    title: 'a call that should be refused',
    subject: 'positive',
    finding: /must be refused/,
    plant: () => (x) => x,
  },
];
