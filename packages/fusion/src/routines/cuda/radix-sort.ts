// The GPU's sort of long rows. Each pass counts the digits in each tile, scans the counts, and moves
// each tile's elements to their places. No block waits for another.
import { bytesPerElement } from '@warpline/core';
import { cType } from '../../scalars/types.ts';
import { bitsType } from '../keys.ts';
import { type CudaPlan, written } from '../plan.ts';
import { RADIX, radixPasses, type Sort } from '../sort.ts';
import { ROUTINE_TUNING } from '../tuning.ts';
import { scanOnGpu } from './scan.ts';

/**
 * `peersOf` gives the lanes of the warp that have this lane's digit; `match.any` is slow where many
 * digits differ. The integer unit limits a pass, and the PTX takes fewer instructions than what
 * the compiler makes of the C++.
 */
const PEERS = `static __device__ inline unsigned agreeing(unsigned bit) {
    #ifdef __CUDA_ARCH__
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; vote.sync.ballot.b32 %0, p, -1; @!p not.b32 %0, %0; }" : "+r"(bit));
    return bit;
    #else
    return __ballot_sync(~0u, bit) ^ (bit ? 0 : ~0u);
    #endif
  }
  static __device__ inline unsigned peersOf(unsigned digit) {
    unsigned peers = ~0u;
    #pragma unroll
    for (unsigned bit = 1; bit < RADIX; bit *= 4) {
      const unsigned low = agreeing(digit & bit), high = agreeing(digit & 2 * bit);
      #ifdef __CUDA_ARCH__
      asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(peers) : "r"(low), "r"(high));
      #else
      peers &= low & high;
      #endif
    }
    return peers;
  }`;

/** A thread's `items` from `pointer`, 32 apart. A whole tile is spared the checks. */
const loadItems = (items: string, pointer: string): string => `if (count == TILE) {
    #pragma unroll
    for (int k = 0; k < ITEMS; ++k) ${items}[k] = (${pointer} + start)[32 * k];
  } else {
    #pragma unroll
    for (int k = 0; k < ITEMS; ++k) ${items}[k] = 32 * k < left ? (${pointer} + start)[32 * k] : 0;
  }`;

/** Finds a block's `count` elements, which begin at `first` in the row that begins at `base`. */
const findTile = (block: string): string => `const unsigned block = ${block}, tile = block % tiles;
  const Index base = block / tiles * length, first = (Index)tile * TILE;
  const unsigned count = length - first < TILE ? length - first : TILE;`;

/** Blocks go backwards, so that the next kernel finds its first tiles still in the L2 cache. */
const COUNT = `__shared__ unsigned histogram[RADIX];
  ${findTile('gridDim.x - 1 - blockIdx.x')}
  const Bits* const elements = source + (base + first);
  if (threadIdx.x < RADIX) histogram[threadIdx.x] = 0;
  __syncthreads();
  const auto tally = [&](Bits bits) { atomicAdd(&histogram[keyOf(bits, order) >> shift & 255], 1u); };
  if (count == TILE) {
    Bits bits[ITEMS];
    #pragma unroll
    for (int k = 0; k < ITEMS; ++k) bits[k] = (elements + threadIdx.x)[k * THREADS];
    #pragma unroll
    for (int k = 0; k < ITEMS; ++k) tally(bits[k]);
  } else {
    #pragma unroll 4
    for (unsigned at = threadIdx.x; at < count; at += THREADS) tally(elements[at]);
  }
  __syncthreads();
  if (threadIdx.x < RADIX) counts[(Index)block * RADIX + threadIdx.x] = histogram[threadIdx.x];`;

/**
 * Each warp ranks a stretch of the tile among equal digits. The tile is then put in order in shared
 * memory, so that neighbouring threads write neighbouring places. `sums` has, for each tile and
 * digit, the count in the row up to that tile's end.
 */
const move = (hasPayload: boolean): string => {
  const ifPayload = (text: string): string => (hasPayload ? text : '');
  return `__shared__ Bits sortedBits[TILE];
  ${ifPayload('__shared__ Payload sortedPayloads[TILE];')}
  __shared__ unsigned short counters[THREADS / 32][RADIX];
  __shared__ Index offsets[RADIX], rowTotals[RADIX / 32];
  __shared__ unsigned tileTotals[RADIX / 32];
  ${findTile('blockIdx.x')}
  const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32, own = warp * 32 * ITEMS + lane;
  const int left = (int)count - (int)own;
  const Index start = base + first + own;
  Bits bits[ITEMS];
  ${loadItems('bits', 'source')}
  // Each of the first RADIX threads looks after one digit.
  const bool hasDigit = threadIdx.x < RADIX;
  const Index inRow = hasDigit ? sums[(Index)(block - tile + tiles - 1) * RADIX + threadIdx.x] : 0;
  const Index inEarlierTiles = hasDigit && tile > 0 ? sums[(Index)(block - 1) * RADIX + threadIdx.x] : 0;
  #pragma unroll
  for (unsigned digit = 0; digit < RADIX; digit += 32) counters[warp][digit + lane] = 0;
  __syncwarp();

  // An element's digit, and above it its rank. What lies past the row's end ranks last of all.
  unsigned ranked[ITEMS];
  const unsigned lanesBelow = (1u << lane) - 1, lanesAbove = ~1u << lane;
  #pragma unroll
  for (int k = 0; k < ITEMS; ++k) {
    const unsigned digit = (keyOf(bits[k], order) >> shift | (left - 1 - 32 * k) >> 31) & 255;
    const unsigned peers = peersOf(digit);
    const unsigned rank = counters[warp][digit] + __popc(peers & lanesBelow);
    __syncwarp();
    if ((peers & lanesAbove) == 0) counters[warp][digit] = rank + 1;
    __syncwarp();
    ranked[k] = rank * RADIX + digit;
  }
  __syncthreads();

  unsigned tileStart = 0;
  Index rowStart = 0;
  if (hasDigit) {
    unsigned inTile = 0;
    #pragma unroll
    for (unsigned w = 0; w < THREADS / 32; ++w) inTile += counters[w][threadIdx.x];
    tileStart = inTile, rowStart = inRow;
    #pragma unroll
    for (unsigned d = 1; d < 32; d *= 2) {
      const unsigned ofTile = __shfl_up_sync(~0u, tileStart, d);
      const Index ofRow = __shfl_up_sync(~0u, rowStart, d);
      if (lane >= d) tileStart += ofTile, rowStart += ofRow;
    }
    if (lane == 31) tileTotals[warp] = tileStart, rowTotals[warp] = rowStart;
    tileStart -= inTile, rowStart -= inRow;
  }
  __syncthreads();
  if (hasDigit) {
    #pragma unroll
    for (unsigned w = 0; w < RADIX / 32 - 1; ++w) if (w < warp) tileStart += tileTotals[w], rowStart += rowTotals[w];
    offsets[threadIdx.x] = base + rowStart + inEarlierTiles - tileStart;
    #pragma unroll
    for (unsigned w = 0; w < THREADS / 32; ++w) {
      const unsigned inWarp = counters[w][threadIdx.x];
      counters[w][threadIdx.x] = tileStart;
      tileStart += inWarp;
    }
  }
  __syncthreads();

  #pragma unroll
  for (int k = 0; k < ITEMS; ++k) {
    ranked[k] = ranked[k] / RADIX + counters[warp][ranked[k] % RADIX];
    sortedBits[ranked[k]] = bits[k];
  }
  ${ifPayload(`Payload payloads[ITEMS];
  if (makesPositions) {
    #pragma unroll
    for (int k = 0; k < ITEMS; ++k) payloads[k] = first + own + 32 * k;
  } else ${loadItems('payloads', 'payloadSource')}
  #pragma unroll
  for (int k = 0; k < ITEMS; ++k) sortedPayloads[ranked[k]] = payloads[k];`)}
  __syncthreads();
  const auto write = [&](unsigned at) {
    const Bits moved = sortedBits[at];
    const Index place = offsets[keyOf(moved, order) >> shift & 255] + at;
    ${ifPayload('if (keepsKeys) ')}target[place] = moved;
    ${ifPayload('payloadTarget[place] = sortedPayloads[at];')}
  };
  if (count == TILE) {
    #pragma unroll
    for (int k = 0; k < ITEMS; ++k) write(threadIdx.x + k * THREADS);
  } else {
    #pragma unroll 2
    for (unsigned at = threadIdx.x; at < count; at += THREADS) write(at);
  }`;
};

export function radixSort(plan: CudaPlan, sort: Sort): void {
  const { keys, source, rows, length, payload } = sort;
  const { threads, mostItems, tileBytes, resident } = ROUTINE_TUNING.radixSort;
  const payloadType = payload && bitsType(payload.target.dtype);
  const bytes = bytesPerElement(source.dtype) + (payloadType ? bytesPerElement(payloadType) : 0);
  const items = Math.min(mostItems, Math.floor(tileBytes / threads / bytes));
  const tiles = Math.ceil(length / (threads * items));
  const definitions = `${keys.definitions('cuda')}
    constexpr int RADIX = ${RADIX}, THREADS = ${threads}, ITEMS = ${items}, TILE = THREADS * ITEMS;`;
  const moving = {
    definitions: `${definitions}
      ${payloadType ? `typedef ${cType(payloadType)} Payload;` : ''}
      ${PEERS}`,
    body: move(payload !== undefined),
  };
  const blocks = rows * tiles;
  const counts = plan.allocate(plan.indexType, blocks * RADIX);
  const sums = tiles > 1 ? plan.allocate(plan.indexType, blocks * RADIX) : counts;
  const table = { source: counts, target: sums, outer: rows, length: tiles, inner: RADIX };
  for (const { digits, moves } of radixPasses(plan, sort)) {
    const common = { ...digits, tiles: { dtype: 'u32', value: tiles } } as const;
    const counting = { ...common, counts: written(counts) };
    plan.launch({ definitions, body: COUNT }, { blocks, threads }, counting);
    if (tiles > 1) scanOnGpu(plan, { reduction: 'add', ...table });
    plan.launch(moving, { blocks, threads, resident }, { ...common, ...moves, sums });
  }
}
