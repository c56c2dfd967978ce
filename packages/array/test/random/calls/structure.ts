// Calls that create arrays, or move their elements about.
import type { ArrayDType } from '@warpline/array';
import type { Draft, Recipe } from '../draft.ts';
import { COMPLEX, INEXACT, INTEGER, type Shape, sizeOf, type Variable, Weak } from '../program.ts';
import { each, range } from './recipes.ts';

const fitting = (d: Draft, dtype: ArrayDType): Weak => new Weak(d.scalarOf(dtype), [dtype]);
const number = (value: number): Weak => new Weak(value, []);
const diagonalOf = (d: Draft): number | undefined => d.maybe(d.between(-4, 4) * d.pick([1, 1, 9]));

function nested(shape: Shape, make: () => unknown): unknown {
  return shape.length === 0
    ? make()
    : range(shape[0] as number).map(() => nested(shape.slice(1), make));
}

export const CREATION: Record<string, Recipe> = {
  ...each('zeros ones empty', (d) => [d.shape(), { dtype: d.maybe(d.dtype()) }]),
  ...each('zerosLike onesLike emptyLike', (d) => [d.array(), { dtype: d.maybe(d.dtype()) }]),
  full: (d) => {
    const dtype = d.dtype();
    return d.oneIn(3) ? [d.shape(), d.weak([])] : [d.shape(), fitting(d, dtype), { dtype }];
  },
  fullLike: (d) => {
    const [x, dtype] = [d.array(), d.maybe(d.dtype())];
    return [x, fitting(d, dtype ?? x.dtype), { dtype }];
  },
  asarray: (d) => {
    const [shape, dtype] = [d.shape([0, 3], 30), d.dtype()];
    if (d.oneIn(3)) return [d.array(), { dtype: d.maybe(dtype) }];
    if (d.oneIn(2)) return [nested(shape, () => fitting(d, dtype)), { dtype }];
    const own = d.pick(['bool', 'f64', 'c128'] as const);
    return [nested(shape, () => new Weak(d.scalarOf(own), []))];
  },
  eye: (d) => {
    const [rows, columns] = d.shape([2, 2]) as [number, number];
    const size = rows ** 2 <= d.scale && d.oneIn(2) ? [rows] : [rows, columns];
    return [...size, { k: diagonalOf(d), dtype: d.maybe(d.dtype()) }];
  },
  arange: (d) => {
    const dtype = d.maybe(d.dtype([...INTEGER, ...INEXACT]));
    const isWhole = d.oneIn(2) || INTEGER.includes(dtype ?? 'f64');
    const [start, step] = isWhole
      ? [d.between(-9, 40), d.pick([1, 1, 2, 7, -1, -3])]
      : [d.between(-99, 99) / 7, d.pick([0.1, 0.5, -0.3, 2.5])];
    const stop = start + step * (d.shape([1, 1])[0] as number) - d.below(2);
    const ends = d.pick([[stop], [start, stop], [start, stop, step], [start, stop, step]]);
    return [...(isWhole && d.oneIn(3) ? ends.map(BigInt) : ends.map(number)), { dtype }];
  },
  linspace: (d) => {
    const dtype = d.maybe(d.dtype([...INTEGER, ...INEXACT]));
    const real = (): number => d.between(-40, 120) / d.pick([1, 1, 7]);
    const isComplex = COMPLEX.includes(dtype ?? 'c128') && d.oneIn(3);
    const end = (): Weak => new Weak(isComplex ? { re: real(), im: real() } : real(), []);
    return [end(), end(), d.shape([1, 1])[0], { dtype, endpoint: d.flag() }];
  },
  meshgrid: (d) => [
    ...d.shape([1, 3]).map((size) => d.input(d.dtype(), [size])),
    d.maybe({ indexing: d.pick(['xy', 'ij']) }),
  ],
};

/** Another shape of `size` elements. */
function factored(d: Draft, size: number): number[] {
  let rest = size;
  const sizes = d.some(0, 3, () => {
    const factor = d.pick([1, ...range(40).filter((each) => rest % each === 0)]);
    rest /= factor;
    return factor;
  });
  if (rest !== 1 || d.oneIn(2)) sizes.push(d.oneIn(3) ? -1 : rest + Number(d.slips()));
  return d.shuffled(sizes);
}

function permutation(d: Draft, ndim: number): number[] {
  const axes = d.shuffled(range(ndim)).map((axis) => (d.oneIn(4) ? axis - ndim : axis));
  return d.slips() ? axes.slice(1) : axes;
}

/** A recipe whose first argument is an array of `least` or more axes. */
export const on =
  (least: number, rest: (d: Draft, x: Variable) => unknown[]): Recipe =>
  (d) => {
    const x = d.array({ ranks: [least, 5] });
    return [x, ...rest(d, x)];
  };

/** Calls that change only how elements are addressed. */
export const VIEWS: Record<string, Recipe> = {
  reshape: on(0, (d, x) => [factored(d, x.size)]),
  ravel: on(0, () => []),
  broadcastTo: on(0, (d, x) => [d.slips() ? d.shape([0, 3], 20) : d.wider(x.shape)]),
  expandDims: on(0, (d, x) => [
    { axis: d.oneIn(3) ? [d.axis(x.ndim + 2), d.axis(x.ndim + 2)] : d.axis(x.ndim + 1) },
  ]),
  squeeze: on(0, (d, x) => {
    const axes = range(x.ndim).filter((axis) => (x.shape[axis] === 1 && !d.oneIn(3)) || d.slips());
    return [d.maybe({ axis: axes.length === 1 ? axes[0] : axes })];
  }),
  permuteDims: on(1, (d, x) => [permutation(d, x.ndim)]),
  transpose: on(0, (d, x) => [d.maybe(permutation(d, x.ndim))]),
  matrixTranspose: on(2, () => []),
  swapaxes: on(1, (d, x) => [d.axis(x.ndim), d.axis(x.ndim)]),
  moveaxis: on(1, (d, x) => {
    const count = d.between(1, 3);
    return range(2).map(() =>
      count === 1 ? d.axis(x.ndim) : permutation(d, x.ndim).slice(0, count),
    );
  }),
  flip: on(0, (d, x) => [{ axis: d.axes(x.ndim) }]),
  diagonal: on(2, (d, x) => {
    const [axis1, axis2] = d.oneIn(2) ? [] : permutation(d, x.ndim);
    return [{ offset: diagonalOf(d), axis1, axis2 }];
  }),
  ...each(
    'tril triu',
    on(2, (d) => [{ k: diagonalOf(d) }]),
  ),
  roll: on(1, (d, x) => {
    const axis = d.axes(x.ndim);
    const shift = (): number => d.between(-9, 9) * d.pick([1, 1, 101]);
    return [Array.isArray(axis) && d.oneIn(2) ? axis.map(shift) : shift(), { axis }];
  }),
};

const grown = (d: Draft, least = 0): Variable =>
  d.array({ ranks: [least, 4], most: Math.ceil(d.scale / 4) });

export const MANIPULATION: Record<string, Recipe> = {
  broadcastShapes: (d) => {
    const shape = d.shape();
    return d.some(1, 3, () => (d.oneIn(8) ? d.shape([0, 2], 20) : d.narrower(shape)));
  },
  broadcastArrays: on(0, (d, x) => [
    d.partner(x),
    d.maybe(d.array({ shape: d.narrower(x.shape) })),
  ]),
  diag: (d) => [
    d.oneIn(2)
      ? d.array({ ranks: [2, 2] })
      : d.array({ ranks: [1, 1], most: Math.ceil(d.scale ** 0.5) }),
    { k: diagonalOf(d) },
  ],
  concat: (d) => {
    const x = d.array({ ranks: [1, 5] });
    const axis = d.oneIn(8) ? null : d.axis(x.ndim);
    const along = ((axis ?? 0) + x.ndim) % x.ndim;
    const most = Math.min(x.shape[along] ?? 1, 40) + 1;
    const others = d.some(0, d.oneIn(8) && x.size < 999 ? 9 : 2, () =>
      d.like(
        x,
        x.shape.map((size, at) => (at === along && !d.oneIn(3) ? d.size(most) : size)),
      ),
    );
    return [d.shuffled([x, ...others]), { axis }];
  },
  stack: (d) => {
    const x = grown(d);
    return [
      d.shuffled([x, ...d.some(0, 3, () => d.like(x, x.shape))]),
      { axis: d.maybe(d.axis(x.ndim + 1)) },
    ];
  },
  unstack: (d) => {
    const known = d.array({ ranks: [1, 5] });
    const x = known.shape.some((size) => size < 6)
      ? known
      : d.input(known.dtype, [3, ...d.shape([0, 3])]);
    const axis = d.pick(range(x.ndim).filter((each) => (x.shape[each] as number) < 6));
    return [x, { axis: d.oneIn(2) ? axis : axis - x.ndim }];
  },
  split: on(1, (d, x) => {
    const axis = d.axis(x.ndim);
    const length = x.shape.at(axis) ?? 1;
    const counts = [1, 2, 3, 4].filter((count) => length % count === 0 || d.slips());
    return [
      d.oneIn(2) ? d.pick(counts) : d.some(0, 2, () => d.between(-length - 1, length + 1)),
      { axis },
    ];
  }),
  tile: (d) => [grown(d), d.some(0, 3, () => d.size(2))],
  repeat: (d) => {
    const x = grown(d);
    const axis = x.ndim > 0 ? d.maybe(d.axis(x.ndim)) : undefined;
    const length = (axis === undefined ? x.size : (x.shape.at(axis) ?? 1)) + Number(d.slips());
    const counts = (): Variable =>
      d.input(d.pick(['i32', 'i64', 'u8']), [d.oneIn(8) ? 1 : length], [d.slips() ? -1 : 0, 4]);
    return [x, d.oneIn(2) ? d.size(4) : counts(), { axis }];
  },
  pad: (d) => {
    const x = grown(d, 1);
    const sides = <T>(make: () => T): unknown =>
      d.pick([make, () => [make(), make()], () => x.shape.map(() => [make(), make()])])();
    const isRoomy = sizeOf(x.shape.map((size) => size + 18)) < 4 * d.scale;
    const mode = d.pick([undefined, 'constant', 'edge', 'reflect', 'symmetric', 'wrap']);
    const constantValues = mode === 'constant' ? sides(() => fitting(d, x.dtype)) : undefined;
    return [x, sides(() => d.below(isRoomy ? 10 : 2)), { mode, constantValues }];
  },
};
