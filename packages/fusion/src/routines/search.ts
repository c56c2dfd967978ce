// Binary search. It is a routine because its loop runs for a number of rounds that is an argument.
import { ArgumentError } from '@warpline/core';
import { product, showShape } from '@warpline/core/internal';
import { cast, iota } from '../graph/build.ts';
import type { Node } from '../graph/nodes.ts';
import { stepsOf } from '../graph/views.ts';
import { cType, registerType } from '../scalars/types.ts';
import { CudaPlan, located, OklPlan, written } from './plan.ts';
import { callRoutine, type Routine } from './routine.ts';

const THREADS = 256;
/** A search costs many loads, so a part for one core is shorter than that of a scan. */
const PART_LENGTH = 4096;

/** Which end of a run of equal elements a search finds. */
export type Side = 'left' | 'right';

/** Searches for `values[at]`. Every search takes the same number of rounds, so a warp never diverges. */
function spellSearch(type: string, side: Side): string {
  const isBefore =
    side === 'left'
      ? 'probe < value || (value != value && probe == probe)'
      : 'probe <= value || value != value';
  return `const ${type} value = values[at];
    Index low = 0;
    for (Index rest = length + 1; rest > 1; rest -= rest / 2) {
      const ${type} probe = table[low + rest / 2 - 1];
      low += (${isBefore}) ? rest / 2 : 0;
    }
    target[at] = low;`;
}

/**
 * For each of `values`, how many elements of the ascending `table` are less than it (`'left'`), or
 * not greater (`'right'`). The order is that of `sort`: any NaN is greatest, and -0 equals +0.
 */
export function searchSorted(
  table: Node,
  values: Node,
  side: Side,
  indexType: 'i32' | 'i64',
): Node {
  if (table.shape.length !== 1 || table.dtype !== values.dtype) {
    const received = `${table.dtype} ${showShape(table.shape)}`;
    throw new ArgumentError('table', `of ${values.dtype}, with one axis`, received);
  }
  const { shape } = values;
  const [length, count] = [product(table.shape), product(shape)];
  if (length === 0 || count === 0) return iota(indexType, shape, stepsOf(shape.length, {}));
  const dtype = registerType(table.dtype);
  const search = spellSearch(cType(dtype), side);
  const named = {
    table: located(0, dtype),
    values: located(1, dtype),
    target: written(located(2, indexType)),
    length,
    count,
  };
  const routine: Routine = {
    name: `search ${side}`,
    cuda() {
      const plan = new CudaPlan(Math.max(length, count));
      const body = `const Index at = (Index)blockIdx.x * ${THREADS} + threadIdx.x;
        if (at >= count) return;
        ${search}`;
      plan.launch({ body }, { blocks: Math.ceil(count / THREADS), threads: THREADS }, named);
      return { scratchBytes: 0, kernels: plan.kernels };
    },
    okl() {
      const plan = new OklPlan();
      const body = `const Index first = item * ${PART_LENGTH};
        const Index last = count - first < ${PART_LENGTH} ? count : first + ${PART_LENGTH};
        for (Index at = first; at < last; ++at) {
          ${search}
        }`;
      plan.launch({ body }, Math.ceil(count / PART_LENGTH), named);
      return plan.code;
    },
  };
  return callRoutine(routine, [cast(table, dtype), cast(values, dtype)], indexType, shape);
}
