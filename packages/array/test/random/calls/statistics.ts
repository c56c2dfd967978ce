// Calls that reduce, scan, sort and count.
import type { Flavor } from '../data.ts';
import type { Draft, Recipe } from '../draft.ts';
import { ANY, FLOAT, INEXACT, INTEGER, type Kinds, REAL, type Variable } from '../program.ts';
import { each, range } from './recipes.ts';
import { on } from './structure.ts';

const reduced = (d: Draft, x: Variable) => ({ axis: d.axes(x.ndim), keepdims: d.flag() });

const reduction =
  (kinds: Kinds, more?: (d: Draft) => object): Recipe =>
  (d) => {
    const x = d.array({ kinds });
    return [x, { ...reduced(d, x), ...more?.(d) }];
  };

/** The type to add up in. NaN would have to survive the cast to be skipped. */
const totalType = (d: Draft, x: Variable) =>
  d.oneIn(4) ? d.dtype(INEXACT.includes(x.dtype) ? INEXACT : ANY) : undefined;

const total =
  (flavor?: Flavor): Recipe =>
  (d) => {
    const x = d.array({ flavor: d.oneIn(3) ? undefined : flavor });
    return [x, { ...reduced(d, x), dtype: totalType(d, x) }];
  };

const running =
  (flavor?: Flavor): Recipe =>
  (d) => {
    const x = d.array({ ranks: [1, 5], flavor: d.oneIn(3) ? undefined : flavor });
    const axis = x.ndim < 2 || d.slips() ? undefined : d.axis(x.ndim);
    return [x, { axis, dtype: totalType(d, x), includeInitial: d.flag() }];
  };

const quantile: Recipe = (d) => {
  const [x, options] = reduction(REAL)(d) as [Variable, object];
  const share = (): number => (d.slips() ? 1.5 : d.pick([0, 1, 0.5, 0.25, d.below(1000) / 999]));
  const method = d.pick([undefined, 'linear', 'lower', 'higher', 'nearest', 'midpoint']);
  return [x, d.oneIn(2) ? share() : d.some(1, 3, share), { ...options, method }];
};

const sorting = on(1, (d, x) => [
  { axis: d.maybe(d.axis(x.ndim)), descending: d.flag(), stable: d.flag() },
]);

export const STATISTICS: Record<string, Recipe> = {
  ...each('sum nansum', total()),
  ...each('prod nanprod', total('units')),
  ...each('mean nanmean all any countNonzero', reduction(ANY)),
  ...each('min max nanmin nanmax median nanmedian logSumExp', reduction(REAL)),
  ...each(
    'var std nanvar nanstd',
    reduction(ANY, (d) => ({ correction: d.maybe(d.pick([0, 1, 1, 1.5, 3])) })),
  ),
  ...each('argmin argmax nanargmin nanargmax', (d) => {
    const x = d.array({ kinds: REAL });
    return [
      x,
      { axis: x.ndim > 0 && !d.oneIn(3) ? d.axis(x.ndim) : undefined, keepdims: d.flag() },
    ];
  }),
  ...each('softmax logSoftmax', (d) => {
    const x = d.array({ kinds: REAL, ranks: [1, 5] });
    return [x, { axis: d.oneIn(5) || x.ndim === 0 ? null : d.axes(x.ndim) }];
  }),
  ...each('quantile nanquantile', quantile),
  ...each('sort argsort', sorting),
  ...each('uniqueAll uniqueValues uniqueCounts uniqueInverse nonzero', (d) => [d.array()]),
  cumulativeSum: running(),
  cumulativeProd: running('units'),
  diff: on(1, (d, x) => {
    const axis = d.axis(x.ndim);
    const slab = (): Variable =>
      d.like(
        x,
        x.shape.map((size, at) => (at === (axis + x.ndim) % x.ndim ? d.size(2) : size)),
        [x.dtype],
      );
    const [prepend, append] = range(2).map(() => (d.oneIn(3) ? slab() : undefined));
    return [{ axis, n: d.maybe(d.between(1, 3)), prepend, append }];
  }),
  topK: on(1, (d, x) => {
    const axis = d.axis(x.ndim);
    const length = x.shape.at(axis) ?? 0;
    return [
      d.slips() ? length + 1 : d.between(0, d.oneIn(2) ? length : Math.min(length, 4)),
      { axis, largest: d.flag() },
    ];
  }),
  isin: on(0, (d, x) => {
    const others = d.oneIn(5)
      ? d.weak([x.dtype])
      : d.like(x, d.shape([0, 2], d.pick([9, d.scale])), ANY, 'whole');
    return [others, { invert: d.flag() }];
  }),
  bincount: (d) => {
    const [length, bins] = [d.shape([1, 1]), d.pick([1, 5, 100, d.scale])];
    const dtype = d.dtype(
      INTEGER.filter(
        (each) =>
          each !== 'u64' && (each !== 'i8' || bins < 128) && (each !== 'i16' || bins < 2 ** 15),
      ),
    );
    const x = d.input(dtype, length, [d.slips() && dtype[0] === 'i' ? -1 : 0, bins]);
    const size = d.pick([{}, { minlength: d.below(9) }, { length: d.slips() ? bins - 1 : bins }]);
    return [x, { ...size, weights: d.maybe(d.array({ kinds: REAL, shape: length })) }];
  },
  histogram: (d) => {
    const x = d.array({
      kinds: REAL.filter((each) => each !== 'bool'),
      flavor: d.pick(['plain', 'whole', undefined]),
    });
    const edges = d.some(2, 9, () => d.between(-20, 40) / 4).sort((a, b) => a - b);
    const bins = d.pick([
      {},
      { bins: d.between(1, 40) },
      { bins: d.between(1, 40), range: [edges[0], edges.at(-1)] },
      { bins: edges },
    ]);
    const weights = d.oneIn(3)
      ? d.input(d.dtype([...FLOAT, 'i64']), x.shape, d.pick(['whole', 'plain']))
      : undefined;
    return [x, { ...bins, weights, density: d.oneIn(4) || undefined }];
  },
};
