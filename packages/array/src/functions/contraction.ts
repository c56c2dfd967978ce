// Sums of products over labelled axes, as a sequence of matrix products.
import { padShape, product, type Shape } from '@warpline/core/library';
import { type ArrayDType, isComplex, isHalf, type RealType } from '../dtypes.ts';
import { matrixProduct } from '../matrix-product.ts';
import type { NDArray } from '../ndarray.ts';
import { apply, cast, complex, permute, reshape, view } from '../primitives.ts';
import { multiply } from './elementwise.ts';
import { partsOf } from './moments.ts';
import { widened } from './reducing.ts';
import { sum } from './statistics.ts';

type Labels = readonly string[];

/** An array with a label for each axis. Axes with one label have one size, or else size 1. */
export interface Factor {
  readonly array: NDArray;
  readonly labels: Labels;
}

type Pair = [NDArray, NDArray];

/** Matrices with fewer rows fill so little of a tile that one product of all their rows is worth a copy. */
const ENOUGH_ROWS = 16;

const lastAxes = (x: NDArray): Shape => x.shape.slice(-2);

function transposed(x: NDArray): NDArray {
  return permute(x, [...x.shape.keys()].toSpliced(-2, 2, x.ndim - 1, x.ndim - 2));
}

/** Merging the axes of a view, such as a transpose, may take a copy. */
function isView({ node: { source } }: NDArray): boolean {
  return source.kind === 'operation' && source.key.startsWith('view');
}

function realProduct(a: NDArray, b: NDArray): NDArray {
  const [[m, k], [, n]] = [lastAxes(a), lastAxes(b)] as [[number, number], [number, number]];
  const rank = Math.max(a.ndim, b.ndim);
  const batchOf = (x: NDArray): Shape => padShape(x.shape, rank).slice(0, -2);
  const [batchA, batchB] = [batchOf(a), batchOf(b)];
  const [countA, countB] = [product(batchA), product(batchB)];
  if (countA > 1 && countB === 1 && (m < ENOUGH_ROWS || !isView(a))) {
    const rows = realProduct(reshape(a, [countA * m, k]), reshape(b, lastAxes(b)));
    return reshape(rows, [...batchA, m, n]);
  }
  if (countA === 1 && countB > 1 && n === 1) {
    const rows = realProduct(reshape(b, [countB, k]), transposed(reshape(a, [m, k])));
    return reshape(rows, [...batchB, m, 1]);
  }
  return matrixProduct(a as NDArray<RealType>, b as NDArray<RealType>);
}

/** [..., m, k] by [..., k, n], of any one type. The leading axes broadcast. */
export function multiplyMatrices(a: NDArray, b: NDArray): NDArray {
  // Rounding cannot turn a sum of zeros and ones into 0, and f32 reaches cuBLAS.
  if (a.dtype === 'bool') return cast(realProduct(cast(a, 'f32'), cast(b, 'f32')), 'bool');
  if (!isComplex(a.dtype)) return realProduct(a, b);
  const [[p, q], [r, s]] = [partsOf(a) as Pair, partsOf(b) as Pair];
  return complex(
    apply('subtract', realProduct(p, r), realProduct(q, s)),
    apply('add', realProduct(p, s), realProduct(q, r)),
  );
}

const sizesOf = ({ array, labels }: Factor, chosen: Labels): Shape =>
  chosen.map((label) => array.shape[labels.indexOf(label)] ?? 1);

/** A view with these axes. A repeated label gives a diagonal, and a new one an axis of size 1. */
function arranged(factor: Factor, labels: Labels): NDArray {
  const { array, labels: own } = factor;
  if (own.length === labels.length && own.every((label, at) => label === labels[at])) return array;
  const maps = own.map((label) => ({ steps: labels.map((each) => Number(each === label)) }));
  return view(array, sizesOf(factor, labels), maps);
}

/** With distinct labels and no axis of size 1, which leaves nothing to broadcast. */
function simplified(factor: Factor): Factor {
  const labels = [...new Set(factor.labels.filter((_, axis) => factor.array.shape[axis] !== 1))];
  return { array: arranged(factor, labels), labels };
}

function summedTo({ array, labels }: Factor, kept: ReadonlySet<string>): Factor {
  const axis = labels.flatMap((label, at) => (kept.has(label) ? [] : at));
  if (axis.length === 0) return { array, labels };
  const terms = widened(array);
  return {
    array: sum(terms, { axis, dtype: terms.dtype }),
    labels: labels.filter((label) => kept.has(label)),
  };
}

/** Where the factor's last axis is among the rows, the result is a transpose, which needs no copy. */
function asMatrices(factor: Factor, batch: Labels, rows: Labels, columns: Labels): NDArray {
  const merged = (first: Labels, second: Labels): NDArray =>
    reshape(arranged(factor, [...batch, ...first, ...second]), [
      ...sizesOf(factor, batch),
      product(sizesOf(factor, first)),
      product(sizesOf(factor, second)),
    ]);
  const isTurned = columns.length > 0 && rows.includes(factor.labels.at(-1) as string);
  return isTurned ? transposed(merged(columns, rows)) : merged(rows, columns);
}

/** Each label of the two is either in both or `kept`. */
function contractPair(a: Factor, b: Factor, kept: ReadonlySet<string>): Factor {
  const larger = a.array.size >= b.array.size ? a : b;
  const shared = larger.labels.filter((each) => a.labels.includes(each) && b.labels.includes(each));
  const [rows, columns] = [a, b].map(({ labels }) =>
    labels.filter((label) => !shared.includes(label)),
  ) as [string[], string[]];
  const inner = shared.filter((label) => !kept.has(label));
  if (inner.length === 0 || rows.length + columns.length === 0) {
    const labels = [...new Set([...larger.labels, ...a.labels, ...b.labels])];
    const array = multiply(widened(arranged(a, labels)), widened(arranged(b, labels)));
    return summedTo({ array, labels }, kept);
  }
  const batch = shared.filter((label) => kept.has(label));
  const matrices = multiplyMatrices(
    asMatrices(a, batch, rows, inner),
    asMatrices(b, batch, inner, columns),
  );
  return {
    array: reshape(matrices, [...sizesOf(a, [...batch, ...rows]), ...sizesOf(b, columns)]),
    labels: [...batch, ...rows, ...columns],
  };
}

/** The labels that the output or any of the other factors has. */
function neededBeside(factors: readonly Factor[], chosen: readonly Factor[], output: Labels) {
  const others = factors.filter((factor) => !chosen.includes(factor));
  return new Set([...output, ...others.flatMap(({ labels }) => labels)]);
}

/** Of the pairs that share a label, or else of all, the one with the smallest product, and then the least work. */
function cheapestPair(factors: readonly Factor[], output: Labels): [Factor, Factor] {
  const pairs = factors.flatMap((a, at) =>
    factors.slice(at + 1).map((b): [Factor, Factor] => [a, b]),
  );
  const linked = pairs.filter(([a, b]) => a.labels.some((label) => b.labels.includes(label)));
  const candidates = (linked.length > 0 ? linked : pairs).map((pair) => {
    const kept = neededBeside(factors, pair, output);
    const [a, b] = pair;
    const extent = (labels: Labels): number =>
      product(labels.flatMap((label) => sizesOf(a.labels.includes(label) ? a : b, [label])));
    const labels = [...new Set([...a.labels, ...b.labels])];
    return { pair, size: extent(labels.filter((label) => kept.has(label))), work: extent(labels) };
  });
  return candidates.reduce((best, each) =>
    (each.size - best.size || each.work - best.work) < 0 ? each : best,
  ).pair;
}

/** The product of factors of one type, summed over each label that is not in `output`. */
export function contract(given: readonly Factor[], output: Labels): NDArray {
  const dtype = given[0]?.array.dtype as ArrayDType;
  const simple = given.map(simplified);
  let factors = simple.map((factor) => summedTo(factor, neededBeside(simple, [factor], output)));
  // 16-bit floats stay as they are only for a single product, which rounds once.
  if (isHalf(dtype) && (factors.length > 2 || factors.some(({ array }) => array.dtype !== dtype))) {
    factors = factors.map(({ array, labels }) => ({ array: widened(array), labels }));
  }
  while (factors.length > 1) {
    const pair = cheapestPair(factors, output);
    const kept = neededBeside(factors, pair, output);
    // The factor with the output's last axis goes second, which spares transposing the result.
    const last = output.at(-1) as string;
    if (pair[0].labels.includes(last) && !pair[1].labels.includes(last)) pair.reverse();
    factors = [contractPair(...pair, kept), ...factors.filter((factor) => !pair.includes(factor))];
  }
  return cast(arranged(factors[0] as Factor, output), dtype);
}
