// The GPU's scans. No block waits for another, and only shapes decide the order of the terms.
import { bytesPerElement } from '@warpline/core';
import { spellLoad, spellStore } from '../../scalars/conversions.ts';
import { spellOperation } from '../../scalars/operations.ts';
import { cType, registerType } from '../../scalars/types.ts';
import type { CudaPlan, NamedArguments } from '../plan.ts';
import { planScan, type Scan, type ScanKernels } from '../scan.ts';
import { ROUTINE_TUNING } from '../tuning.ts';

const COLUMN_THREADS = 128;

function defineCombine({ reduction, source }: Scan): string {
  return `typedef ${cType(source.dtype)} T;
    static __device__ inline T combine(T a, T b) {
      return ${spellOperation(reduction, registerType(source.dtype), ['a', 'b'])};
    }`;
}

/** Loads the `count` elements from `start`, neighbouring threads taking neighbouring ones. */
const loadTile = ({ source }: Scan): string => `T x[ITEMS];
  #pragma unroll
  for (unsigned k = 0; k < ITEMS; ++k) {
    const unsigned at = threadIdx.x + k * THREADS;
    x[k] = at < count ? ${spellLoad(source.dtype, '(source + start)[at]')} : identity;
  }`;

/** Blocks go backwards, so that the scan finds its first tiles still in the L2 cache. */
const totalTile = (scan: Scan): string => `__shared__ T ofWarps[THREADS / 32];
  const Index block = gridDim.x - 1 - blockIdx.x, first = block % parts * span;
  const Index start = block / parts * length + first;
  const unsigned count = length - first < TILE ? length - first : TILE;
  ${loadTile(scan)}
  T total = x[0];
  #pragma unroll
  for (unsigned k = 1; k < ITEMS; ++k) total = combine(total, x[k]);
  #pragma unroll
  for (unsigned d = 16; d > 0; d /= 2) total = combine(total, (T)__shfl_xor_sync(~0u, total, d));
  if (threadIdx.x % 32 == 0) ofWarps[threadIdx.x / 32] = total;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (unsigned w = 1; w < THREADS / 32; ++w) total = combine(total, ofWarps[w]);
  totals[block] = total;`;

/**
 * A `group` of elements is one long row, or the short rows that fit in a tile, of which one begins
 * every `period` elements. Each thread scans ITEMS neighbours, and then takes in what came before them.
 */
const scanTiles = (
  scan: Scan,
): string => `__shared__ T tile[TILE + TILE / BANKS], ofWarps[THREADS / 32];
  const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32, own = threadIdx.x * ITEMS;
  const Index part = blockIdx.x % parts, base = blockIdx.x / parts * group;
  const Index size = elements - base < group ? elements - base : group;
  const Index end = base + (part + 1 < parts ? (part + 1) * span : size);
  // Where the rows of this thread's first and last elements begin in the tile.
  const unsigned firstRow = own / period * period, lastRow = (own + ITEMS - 1) / period * period;
  T carry = part > 0 ? carries[blockIdx.x - 1] : identity;
  for (Index start = base + part * span; start < end; start += TILE) {
    const unsigned count = end - start < TILE ? end - start : TILE;
    ${loadTile(scan)}
    #pragma unroll
    for (unsigned k = 0; k < ITEMS; ++k) tile[padded(threadIdx.x + k * THREADS)] = x[k];
    __syncthreads();
    unsigned nextRow = firstRow + period - own;
    #pragma unroll
    for (unsigned k = 0; k < ITEMS; ++k) {
      x[k] = tile[padded(own + k)];
      if (k == nextRow) nextRow += period;
      else if (k > 0) x[k] = combine(x[k - 1], x[k]);
    }
    T total = x[ITEMS - 1];
    #pragma unroll
    for (unsigned d = 1; d < 32; d *= 2) {
      const T other = (T)__shfl_up_sync(~0u, total, d);
      if (lane >= d && threadIdx.x - d >= lastRow / ITEMS) total = combine(other, total);
    }
    if (lane == 31) ofWarps[warp] = total;
    const T inWarp = (T)__shfl_up_sync(~0u, total, 1);
    __syncthreads();
    T before = identity;
    #pragma unroll
    for (unsigned w = 0; w < THREADS / 32 - 1; ++w) {
      if (w < warp && w >= firstRow / ITEMS / 32) before = combine(before, ofWarps[w]);
    }
    if (lane > 0 && firstRow < own) before = combine(before, inWarp);
    before = combine(carry, before);
    #pragma unroll
    for (unsigned k = 0; k < ITEMS; ++k) {
      tile[padded(own + k)] = k < firstRow + period - own ? combine(before, x[k]) : x[k];
    }
    __syncthreads();
    #pragma unroll
    for (unsigned k = 0; k < ITEMS; ++k) {
      const unsigned at = threadIdx.x + k * THREADS;
      if (at < count) (target + start)[at] = ${spellStore(scan.target.dtype, 'tile[padded(at)]')};
    }
    carry = tile[padded(TILE - 1)];
    __syncthreads();
  }`;

/** For a scan along the contiguous axis. */
function rowKernels(plan: CudaPlan, scan: Scan): ScanKernels {
  const { outer: rows, length } = scan;
  const { threads, items, resident, enoughRows, shortTiles, longestTiles } = ROUTINE_TUNING.rowScan;
  const accumulator = registerType(scan.source.dtype);
  const isLarge = bytesPerElement(accumulator) === 8;
  const tile = threads * items;
  const definitions = `${defineCombine(scan)}
    constexpr unsigned THREADS = ${threads}, ITEMS = ${items}, TILE = ${tile};
    constexpr unsigned BANKS = ${isLarge ? 16 : 32};
    static __device__ inline unsigned padded(unsigned at) {
      return at + at / BANKS;
    }`;
  const rowsInGroup = Math.max(1, Math.floor(tile / length));
  const isWhole = length <= tile * (rows >= enoughRows ? longestTiles : shortTiles);
  return {
    accumulator,
    span: isWhole ? length : tile,
    total: (named, parts) =>
      plan.launch({ definitions, body: totalTile(scan) }, { blocks: rows * parts, threads }, named),
    scan: (named, parts) =>
      plan.launch(
        { definitions, body: scanTiles(scan) },
        {
          blocks: Math.ceil(rows / rowsInGroup) * parts,
          threads,
          resident: isLarge ? Math.ceil(resident / 2) : resident,
        },
        {
          ...named,
          elements: rows * length,
          group: rowsInGroup * length,
          period: { dtype: 'u32', value: Math.min(length, tile) },
        },
      ),
  };
}

/** For any other axis. A thread walks down one part of one column. */
function columnKernels(plan: CudaPlan, scan: Scan): ScanKernels {
  const { source, target, outer, length, inner } = scan;
  const { unroll, enoughColumns, shortLength, shortestPart, deviceThreads } =
    ROUTINE_TUNING.columnScan;
  const columns = outer * inner;

  const launch = (named: NamedArguments, parts: number, start: string, each: string, end = '') => {
    const body = `const Index item = (Index)blockIdx.x * ${COLUMN_THREADS} + threadIdx.x;
      if (item >= items) return;
      const Index line = item / inner, part = line % parts, first = part * span;
      const Index count = length - first < span ? length - first : span;
      Index at = (line / parts * length + first) * inner + item % inner;
      ${start}
      T running = identity;
      for (Index done = 0; done < count; done += ${unroll}, at += ${unroll} * inner) {
        const unsigned left = count - done < ${unroll} ? count - done : ${unroll};
        T x[${unroll}];
        #pragma unroll
        for (unsigned k = 0; k < ${unroll}; ++k) {
          x[k] = k < left ? ${spellLoad(source.dtype, 'source[at + k * inner]')} : identity;
        }
        #pragma unroll
        for (unsigned k = 0; k < ${unroll}; ++k) {
          running = combine(running, x[k]);
          ${each}
        }
      }
      ${end}`;
    const items = columns * parts;
    const grid = { blocks: Math.ceil(items / COLUMN_THREADS), threads: COLUMN_THREADS };
    plan.launch({ definitions: defineCombine(scan), body }, grid, { ...named, inner, items });
  };

  const isWhole = columns >= enoughColumns || length <= shortLength;
  return {
    accumulator: registerType(source.dtype),
    span: isWhole ? length : Math.max(shortestPart, Math.ceil((length * columns) / deviceThreads)),
    total: (named, parts) => launch(named, parts, '', '', 'totals[item] = running;'),
    scan: (named, parts) => {
      const start = 'const T carry = part > 0 ? carries[item - inner] : identity;';
      const result = spellStore(target.dtype, 'combine(carry, running)');
      launch(named, parts, start, `if (k < left) target[at + k * inner] = ${result};`);
    },
  };
}

export function scanOnGpu(plan: CudaPlan, scan: Scan): void {
  planScan(plan, scan, (each) => (each.inner === 1 ? rowKernels : columnKernels)(plan, each));
}
