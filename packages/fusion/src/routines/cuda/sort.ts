// The GPU's sort: a merge sort within a block where a row fits in one, and otherwise a radix sort.
import { alignUp } from '@warpline/core/internal';
import { type CudaPlan, type Pointer, type Scalar, written } from '../plan.ts';
import { asBits, type Sort } from '../sort.ts';
import { ROUTINE_TUNING } from '../tuning.ts';
import { radixSort } from './radix-sort.ts';

/**
 * Each of the `team` threads of a row sorts ITEMS keys in registers. Then runs are merged in pairs,
 * each thread finding by bisection where its share of the merged run begins. A row is filled up with
 * the greatest key, which stays at the end since every step is stable.
 */
const mergeRows = (givesPositions: boolean): string => `__shared__ Key keys[TILE + 1];
  __shared__ unsigned short origins[TILE + 1];
  const Index firstRow = (Index)blockIdx.x * rowsInBlock, base = firstRow * length;
  const unsigned count = (rows - firstRow < rowsInBlock ? rows - firstRow : rowsInBlock) * length;
  const unsigned row = threadIdx.x / team, own = threadIdx.x % team * ITEMS;
  const unsigned padded = team * ITEMS, rowStart = row * padded;
  const bool hasRow = row * length < count;
  Key key[ITEMS];
  unsigned origin[ITEMS];
  #pragma unroll
  for (unsigned k = 0; k < ITEMS; ++k) {
    const unsigned at = row * length + own + k;
    key[k] = hasRow && own + k < length ? keyOf(source[base + at], order) : ~(Key)0;
    origin[k] = ${givesPositions ? 'own + k' : 'at'};
  }
  #pragma unroll
  for (unsigned round = 0; round < ITEMS; ++round) {
    #pragma unroll
    for (unsigned k = round % 2; k + 1 < ITEMS; k += 2) {
      if (key[k + 1] < key[k]) exchange(key[k], key[k + 1]), exchange(origin[k], origin[k + 1]);
    }
  }
  for (unsigned threads = 1; threads < team; threads *= 2) {
    #pragma unroll
    for (unsigned k = 0; k < ITEMS; ++k) keys[threadIdx.x * ITEMS + k] = key[k], origins[threadIdx.x * ITEMS + k] = origin[k];
    __syncthreads();
    if (hasRow) {
      const unsigned run = threads * ITEMS, start = (own / ITEMS & ~(2 * threads - 1)) * ITEMS, before = own - start;
      const unsigned aStart = rowStart + start, aEnd = rowStart + least(start + run, padded);
      const unsigned bEnd = rowStart + least(start + 2 * run, padded);
      unsigned low = before - least(before, bEnd - aEnd), high = least(before, aEnd - aStart);
      while (low < high) {
        const unsigned middle = (low + high) / 2;
        if (keys[aStart + middle] <= keys[aEnd + before - 1 - middle]) low = middle + 1;
        else high = middle;
      }
      unsigned a = aStart + low, b = aEnd + before - low;
      Key aKey = keys[a], bKey = keys[b];
      #pragma unroll
      for (unsigned k = 0; k < ITEMS; ++k) {
        const bool takesB = b < bEnd && (a >= aEnd || bKey < aKey);
        const unsigned taken = takesB ? b : a;
        key[k] = takesB ? bKey : aKey;
        origin[k] = origins[taken];
        const Key next = keys[taken + 1];
        if (takesB) bKey = next, ++b;
        else aKey = next, ++a;
      }
    }
    __syncthreads();
  }
  #pragma unroll
  for (unsigned k = 0; k < ITEMS; ++k) if (hasRow && own + k < length) origins[row * length + own + k] = origin[k];
  __syncthreads();
  #pragma unroll
  for (unsigned k = 0; k < ITEMS; ++k) {
    const unsigned at = threadIdx.x + k * blockDim.x;
    if (at < count) target[base + at] = ${givesPositions ? 'origins[at]' : 'source[base + origins[at]]'};
  }`;

function mergeSort(plan: CudaPlan, { keys, source, rows, length, target, payload }: Sort): void {
  const { usualThreads, mostThreads, items } = ROUTINE_TUNING.mergeSort;
  const team = Math.ceil(length / items);
  const rowsInBlock = Math.max(1, Math.floor(usualThreads / team));
  const definitions = `${keys.definitions('cuda')}
    constexpr unsigned ITEMS = ${items}, TILE = ${mostThreads * items};
    static __device__ inline unsigned least(unsigned a, unsigned b) {
      return a < b ? a : b;
    }
    template <class T> static __device__ inline void exchange(T& a, T& b) {
      const T first = a;
      a = b, b = first;
    }`;
  const small = (value: number): Scalar => ({ dtype: 'u32', value });
  plan.launch(
    { definitions, body: mergeRows(payload !== undefined) },
    {
      blocks: Math.ceil(rows / rowsInBlock),
      threads: alignUp(rowsInBlock * team, 32),
      mostThreads,
    },
    {
      source: asBits(source),
      target: written(asBits(payload?.target ?? (target as Pointer))),
      order: keys.order,
      rows,
      length: small(length),
      team: small(team),
      rowsInBlock: small(rowsInBlock),
    },
  );
}

/** It gives either the elements or their positions. */
export function sortOnGpu(plan: CudaPlan, sort: Sort): void {
  const { mostThreads, items } = ROUTINE_TUNING.mergeSort;
  (sort.length <= mostThreads * items ? mergeSort : radixSort)(plan, sort);
}
