// Calls of the elementwise functions, and of those that ask about types.
import type { Draft, Recipe } from '../draft.ts';
import {
  ANY,
  BITS,
  FLOAT,
  INEXACT,
  INTEGER,
  type Kinds,
  REAL,
  Variable,
  Weak,
} from '../program.ts';
import { each } from './recipes.ts';

const unary =
  (kinds: Kinds): Recipe =>
  (d) => [
    d.oneIn(40) ? d.weak([], kinds.includes('f64') ? ['f64'] : ['bool']) : d.array({ kinds }),
  ];

const binary =
  (kinds: Kinds): Recipe =>
  (d) => {
    const x = d.array({ kinds });
    const operands = [x, d.operand(x, kinds)];
    return d.oneIn(3) ? operands.reverse() : operands;
  };

/** The second operand is mostly a small count. */
const withCount =
  (kinds: Kinds, most: number): Recipe =>
  (d) => {
    if (d.oneIn(3)) return binary(kinds)(d);
    const x = d.array({ kinds });
    return [x, d.oneIn(2) ? new Weak(d.below(most), [x.dtype]) : d.partner(x, kinds, [0, most])];
  };

/** Operands whose scalars take their type from all arrays among them. */
function together(operands: readonly unknown[]): unknown[] {
  const beside = operands.flatMap((each) => (each instanceof Variable ? each.dtype : []));
  return operands.map((each) => (each instanceof Weak ? new Weak(each.value, beside) : each));
}

/** A scalar or an array that does not enlarge `x`, so that any two of them broadcast. */
const within = (d: Draft, x: Variable, kinds: Kinds): unknown =>
  d.oneIn(2) ? d.weak([x.dtype], kinds) : d.like(x, d.narrower(x.shape), kinds);

const closeness: Recipe = (d) => {
  const options = {
    rtol: d.maybe(d.pick([0, 0.25, 1e-3])),
    atol: d.maybe(d.pick([0, 1, 0.1])),
    equalNan: d.flag(),
  };
  return [...binary(ANY)(d), d.maybe(options)];
};

export const ELEMENTWISE: Record<string, Recipe> = {
  ...each(
    `negative positive abs sign square reciprocal sqrt exp exp2 expm1 log log1p log2 log10 sin cos tan asin acos atan
    sinh cosh tanh asinh acosh atanh isnan isinf isfinite logicalNot real imag conj`,
    unary(ANY),
  ),
  ...each('cbrt erf erfc ceil floor trunc signbit', unary(REAL)),
  ...each(
    'add subtract multiply divide equal notEqual logicalAnd logicalOr logicalXor',
    binary(ANY),
  ),
  ...each(
    'floorDivide remainder maximum minimum less lessEqual greater greaterEqual atan2 hypot logaddexp copysign nextafter',
    binary(REAL),
  ),
  ...each('bitwiseAnd bitwiseOr bitwiseXor', binary(BITS)),
  ...each('bitwiseLeftShift bitwiseRightShift', withCount(BITS, 70)),
  bitwiseInvert: unary(BITS),
  pow: withCount(ANY, 7),
  complex: binary(FLOAT),
  isclose: closeness,
  angle: (d) => [d.array(), d.maybe({ deg: d.flag() })],
  round: (d) => [d.array(), d.maybe({ decimals: d.between(-2, 3) })],
  nanToNum: (d) => [
    d.array(),
    d.maybe({ nan: d.maybe(0.1), posinf: d.maybe(99), neginf: d.maybe(-7) }),
  ],
  astype: (d) => [d.array(), d.dtype()],
  clip: (d) => {
    const x = d.array({ kinds: REAL });
    // NumPy has a rule of its own for integers beyond the type, which the tests of clip cover.
    const bound = (): unknown =>
      BITS.includes(x.dtype) && d.oneIn(2)
        ? new Weak(d.oneIn(5) ? 2.5 : d.scalarOf(x.dtype), [])
        : within(d, x, BITS.includes(x.dtype) ? [x.dtype] : REAL);
    const [, min, max] = together([x, ...d.some(2, 2, () => (d.oneIn(4) ? undefined : bound()))]);
    return d.oneIn(2) ? [x, { min, max }] : [x, min ?? null, max ?? null];
  },
  where: (d) => {
    const x = d.array();
    const condition = d.array({ kinds: ['bool'], shape: d.narrower(x.shape) });
    return [condition, ...d.shuffled(together([x, within(d, x, ANY)]))];
  },
};

const GROUPS = [
  'bool',
  'signed integer',
  'unsigned integer',
  'integral',
  'real floating',
  'complex floating',
  'numeric',
];
const typeOrArray = (d: Draft, kinds: Kinds): unknown =>
  d.oneIn(2) ? d.dtype(d.slips() ? ANY : kinds) : d.array({ kinds });

export const QUERIES: Record<string, Recipe> = {
  allclose: closeness,
  canCast: (d) => [typeOrArray(d, ANY), d.dtype()],
  finfo: (d) => [typeOrArray(d, INEXACT)],
  iinfo: (d) => [typeOrArray(d, INTEGER)],
  isdtype: (d) => {
    const kind = (): string => (d.oneIn(3) ? d.dtype() : d.pick(GROUPS));
    return [d.dtype(), d.oneIn(2) ? kind() : d.some(1, 3, kind)];
  },
  resultType: (d) => {
    const dtypes = d.some(1, 3, () => d.dtype());
    return [...dtypes, d.maybe(d.weak(dtypes))];
  },
};
