// Calls of matrix products and their kin.
import type { Draft, Recipe } from '../draft.ts';
import { ANY, sizeOf, type Variable } from '../program.ts';
import { range } from './recipes.ts';
import { on } from './structure.ts';

/** The reference multiplies in extended precision, without BLAS. */
const MOST_TERMS = 2e7;

const operand = (d: Draft, least: number): Variable =>
  d.array({ ranks: [least, 4], most: Math.min(2 * d.scale, 1e6) });

/** The sizes of up to `count` axes that a product with `x` can afford beside those of `x`. */
function freeSizes(d: Draft, x: Variable, summed: number, ranks: [number, number]): number[] {
  const rows = Math.max(
    x.size / Math.max(summed, 1),
    sizeOf(x.shape.filter(Boolean)) * Number(summed === 0),
    1,
  );
  const most = Math.min(
    MOST_TERMS / Math.max(x.size, 1),
    d.scale / rows,
    d.scale / Math.max(summed, 1),
  );
  return d.shape(ranks, Math.max(most, 3));
}

const einsum: Recipe = (d) => {
  const x = d.array({ ranks: [0, 4], most: Math.min(d.scale, 3e4) });
  const letters = d.shuffled([...'abcdijkXY']);
  const sizes = new Map<string, number>();
  const label = (size: number): string => {
    const known = [...sizes].find(([, each]) => each === size && d.oneIn(3))?.[0];
    const letter = known ?? (letters.pop() as string);
    sizes.set(letter, size);
    return letter;
  };
  const batch = d.oneIn(4) ? x.shape.slice(0, d.below(x.ndim + 1)) : undefined;
  const dots = batch ? '...' : '';
  const terms = [dots + x.shape.slice(batch?.length).map(label).join('')];
  const others = d.some(0, 2, () => {
    const shared = [...sizes.keys()].filter(() => d.oneIn(2));
    const own = d.shuffled([...shared, ...d.some(0, 1, () => label(d.size(6)))]);
    terms.push(dots + own.join(''));
    return d.like(x, [...d.narrower(batch ?? []), ...own.map((each) => sizes.get(each) as number)]);
  });
  const output = d.shuffled([...sizes.keys()].filter(() => d.oneIn(2))).join('');
  return [terms.join(',') + (d.oneIn(4) ? '' : `->${dots}${output}`), x, ...others];
};

export const PRODUCTS: Record<string, Recipe> = {
  matmul: (d) => {
    const x = operand(d, 1);
    const isFirst = d.oneIn(2);
    const k = x.shape.at(isFirst || x.ndim < 2 ? -1 : -2) ?? 1;
    const [n] = freeSizes(d, x, k, [1, 1]) as [number];
    const batch =
      x.size < 600 && d.oneIn(3)
        ? d.wider(x.shape.slice(0, -2)).slice(-2)
        : d.narrower(x.shape.slice(0, -2));
    const other = d.like(x, d.oneIn(6) ? [k] : [...batch, ...(isFirst ? [k, n] : [n, k])]);
    return isFirst ? [x, other] : [other, x];
  },
  dot: (d) => {
    const x = operand(d, 0);
    const k = x.shape.at(-1) ?? 1;
    const sizes = freeSizes(d, x, k, [0, 2]);
    return [x, d.like(x, sizes.toSpliced(Math.max(sizes.length - 1, 0), 0, k))];
  },
  tensordot: (d) => {
    const x = operand(d, 0);
    const count = d.between(0, Math.min(x.ndim, 3));
    const isLast = d.oneIn(2);
    const axes = (isLast ? range(x.ndim) : d.shuffled(range(x.ndim))).slice(x.ndim - count);
    const summed = axes.map((axis) => x.shape[axis] as number);
    const sizes = [...summed, ...freeSizes(d, x, sizeOf(summed), [0, 2])];
    if (isLast) return [x, d.like(x, sizes), { axes: count }];
    const order = d.shuffled(range(sizes.length));
    const other = d.like(
      x,
      order.map((at) => sizes[at] as number),
    );
    return [x, other, { axes: [axes, range(count).map((at) => order.indexOf(at))] }];
  },
  vecdot: on(1, (d, x) => {
    const axis = -1 - d.below(x.ndim);
    const shape = x.shape.map((size, at) => (at !== x.ndim + axis && d.oneIn(4) ? 1 : size));
    return [d.like(x, shape.slice(d.below(x.ndim + axis + 1))), { axis }];
  }),
  outer: (d) => {
    const x = operand(d, 0);
    return [x, d.like(x, freeSizes(d, x, 1, [0, 2]))];
  },
  trace: on(2, (d, x) => {
    const [axis1, axis2] = d.oneIn(2) ? [] : d.shuffled(range(x.ndim));
    return [
      {
        offset: d.maybe(d.between(-3, 3)),
        axis1,
        axis2,
        dtype: d.oneIn(5) ? d.dtype(ANY) : undefined,
      },
    ];
  }),
  einsum,
};
