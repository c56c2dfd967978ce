// A scatter's sums of floats, in a fixed order. A stable sort brings each bin's terms together. Above
// them stands a tree of sums in f64, each of FAN_IN neighbours on the level below, so that a bin of
// any size is the sum of a few entries from each level.
import { indexOrder } from '../keys.ts';
import { type CudaPlan, type NamedArguments, type Pointer, written } from '../plan.ts';
import type { Scatter } from '../scatter.ts';
import { asBits } from '../sort.ts';
import { ROUTINE_TUNING } from '../tuning.ts';
import { radixSort } from './radix-sort.ts';

const THREADS = 128;

/** Where each bin's terms begin, and last where the final bin's end. */
const FIND_STARTS = `Index low = 0, high = count;
  while (low < high) {
    const Index middle = low + (high - low) / 2;
    const Key key = keyOf(sorted[middle], order);
    if (key < item && key < order) low = middle + 1;
    else high = middle;
  }
  starts[item] = low;`;

const sumGroup = (term: string): string => `double total = 0;
  #pragma unroll 16
  for (unsigned k = 0; k < FAN_IN; ++k) {
    const Index at = item / width * FAN_IN + k, column = item % width;
    total += ${term};
  }
  sums[item] = total;`;

/** No bin will ask for the sum of a group that spans several, so its terms are not fetched. */
const sumTerms = (
  term: string,
): string => `const Bits* const group = sorted + item / width * FAN_IN;
  if (group[0] != group[FAN_IN - 1]) {
    sums[item] = 0;
    return;
  }
  ${sumGroup(term)}`;

/** Adds the entries at both ends of [low, high) that fill no group, and leaves the range of the groups. */
const sumEnds = (entry: string): string => `{
    const Index up = (low + FAN_IN - 1) / FAN_IN, down = high / FAN_IN;
    const Index head = up < down ? up * FAN_IN : high, tail = up < down ? down * FAN_IN : high;
    #pragma unroll 4
    for (Index at = low; at < head; ++at) total += ${entry};
    #pragma unroll 4
    for (Index at = tail; at < high; ++at) total += ${entry};
    low = up, high = down;
  }`;

const sumBins = (term: string): string => `const Index bin = item / width, column = item % width;
  Index low = starts[bin], high = starts[bin + 1];
  double total = 0;
  ${sumEnds(term)}
  const double* level = tree;
  for (Index size = count / FAN_IN; low < high; level += size * width, size /= FAN_IN) ${sumEnds('level[at * width + column]')}
  target[item] = total;`;

export function sumSorted(plan: CudaPlan, scatter: Scatter): void {
  const { indices, values, target, count, length, width } = scatter;
  const { sumFanIn } = ROUTINE_TUNING;
  const keys = indexOrder(indices.dtype, length);
  const sorted = asBits(plan.allocate(indices.dtype, count));
  // Single values move with their indices. Wider rows stay, and are found by their positions.
  const moved = plan.allocate(width === 1 ? values.dtype : plan.indexType, count);
  const payload = width === 1 ? { source: values, target: moved } : { target: moved };
  radixSort(plan, { keys, source: indices, rows: 1, length: count, target: sorted, payload });
  const term = width === 1 ? 'moved[at]' : 'values[moved[at] * width + column]';

  const launch = (text: string, items: number, named: NamedArguments): void => {
    const definitions = `${keys.definitions('cuda')}\nconstexpr unsigned FAN_IN = ${sumFanIn};`;
    const body = `const Index item = (Index)blockIdx.x * ${THREADS} + threadIdx.x;
      if (item >= items) return;
      ${text}`;
    const grid = { blocks: Math.ceil(items / THREADS), threads: THREADS };
    plan.launch({ definitions, body }, grid, { ...named, items });
  };

  const starts = plan.allocate(plan.indexType, length + 1);
  launch(FIND_STARTS, length + 1, { sorted, order: keys.order, count, starts: written(starts) });

  // The levels lie one after another.
  const tree = plan.allocate('f64', Math.ceil(count / (sumFanIn - 1)) * width);
  let below: Pointer | undefined;
  let level = tree;
  for (let size = Math.floor(count / sumFanIn); size > 0; size = Math.floor(size / sumFanIn)) {
    const common = { sums: written(level), width };
    if (below) launch(sumGroup('below[at * width + column]'), size * width, { ...common, below });
    else launch(sumTerms(term), size * width, { ...common, sorted, moved, values });
    below = level;
    level = { ...level, byteOffset: level.byteOffset + size * width * 8 };
  }
  const named = { starts, moved, values, tree, target: written(target), count, width };
  launch(sumBins(term), length * width, named);
}
