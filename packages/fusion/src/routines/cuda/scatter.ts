// The GPU's scatter. It uses atomics for all but sums of floats, where the order would show.
import { bytesPerElement } from '@warpline/core';
import { cType, kindOf } from '../../scalars/types.ts';
import { bitsType } from '../keys.ts';
import { type CudaPlan, written } from '../plan.ts';
import type { Scatter } from '../scatter.ts';
import { ROUTINE_TUNING } from '../tuning.ts';
import { sumSorted } from './sorted-sums.ts';

/**
 * Floats with a clear sign bit are ordered as signed integers are, and the others in reverse as
 * unsigned ones. A NaN is replaced by the one that beats all other values.
 */
function spellAtomic({ reduction, identity: { dtype } }: Scatter): string {
  if (reduction === 'add') return 'atomicAdd((Unsigned*)cell, (Unsigned)x);';
  const [same, reverse] = reduction === 'max' ? ['Max', 'Min'] : ['Min', 'Max'];
  if (kindOf(dtype) !== 'float') return `atomic${same}(cell, x);`;
  return `union { T value; Signed bits; } both = {x};
    if (x != x) both.bits = ~(Unsigned)0${reduction === 'max' ? ' >> 1' : ''};
    if (both.bits >= 0) atomic${same}((Signed*)cell, both.bits);
    else atomic${reverse}((Unsigned*)cell, (Unsigned)both.bits);`;
}

/**
 * Calls `update` with each element `x` whose index is in range, and its `cell` in the result. For an
 * integer sum, a thread adds up its successive terms for one cell first, which spares a crowded cell.
 * For an extreme it leaves out those that do not beat the term before.
 */
function eachTerm({ reduction }: Scatter, update: string): string {
  const merge =
    reduction === 'add'
      ? 'if (next[k] == cell) { x = (Unsigned)x + (Unsigned)term[k]; continue; }'
      : `if (next[k] == cell && term[k] ${reduction === 'max' ? '<' : '>'} x) continue;`;
  return `constexpr Index NONE = ~(Index)0;
    Index cell = NONE;
    T x = identity;
    for (Index start = (Index)blockIdx.x * THREADS * UNROLL; start < terms; start += (Index)gridDim.x * THREADS * UNROLL) {
      Index next[UNROLL];
      T term[UNROLL];
      #pragma unroll
      for (unsigned k = 0; k < UNROLL; ++k) {
        const Index at = start + k * THREADS + threadIdx.x, row = width == 1 ? at : at / width;
        const unsigned long long bin = at < terms ? indices[row] : -1;
        term[k] = at < terms ? values[at] : identity;
        next[k] = bin < length ? (Index)bin * width + (at - row * width) : NONE;
      }
      #pragma unroll
      for (unsigned k = 0; k < UNROLL; ++k) {
        ${merge}
        if (cell != NONE) ${update}
        cell = next[k], x = term[k];
      }
    }
    if (cell != NONE) ${update}`;
}

/** A block combines its terms in shared memory first. Lanes use different `copies` of a cell where those fit. */
const throughShared = (scatter: Scatter): string => `__shared__ T totals[SHARED_CELLS];
  const unsigned cells = length * width;
  for (unsigned at = threadIdx.x; at < cells * copies; at += THREADS) totals[at] = identity;
  __syncthreads();
  ${eachTerm(scatter, 'update(totals + cell * copies + (threadIdx.x & (copies - 1)), x);')}
  __syncthreads();
  for (unsigned at = threadIdx.x; at < cells; at += THREADS) {
    T total = identity;
    for (unsigned copy = 0; copy < copies; ++copy) total = combine(total, totals[at * copies + ((at + copy) & (copies - 1))]);
    if (total != identity) update(target + at, total);
  }`;

/** Combines as the atomics do, for which -0 is less than +0. */
function spellCombine({ reduction, identity: { dtype } }: Scatter): string {
  if (reduction === 'add') return '(Unsigned)a + (Unsigned)b';
  const beats = reduction === 'max' ? '>' : '<';
  const ofFloats = ` || a != a || (a == b && 1 / a ${beats} 1 / b)`;
  return `a ${beats} b${kindOf(dtype) === 'float' ? ofFloats : ''} ? a : b`;
}

function scatterAtomically(plan: CudaPlan, scatter: Scatter): void {
  const { identity, indices, values, count, length, width } = scatter;
  const { threads, unroll, mostBlocks, sharedBytes } = ROUTINE_TUNING.atomicScatter;
  const [cells, terms, target] = [length * width, count * width, written(scatter.target)];
  const fill = `const Index at = (Index)blockIdx.x * ${threads} + threadIdx.x;
    if (at < cells) target[at] = identity;`;
  const filling = { blocks: Math.ceil(cells / threads), threads };
  plan.launch({ body: fill }, filling, { target, identity, cells });

  const bytes = bytesPerElement(identity.dtype);
  const sharedCells = sharedBytes / bytes;
  const definitions = `typedef ${cType(identity.dtype)} T;
    typedef ${cType(bytes === 8 ? 'i64' : 'i32')} Signed;
    typedef ${cType(bitsType(identity.dtype))} Unsigned;
    constexpr unsigned THREADS = ${threads}, UNROLL = ${unroll}, SHARED_CELLS = ${sharedCells};
    static __device__ inline T combine(T a, T b) {
      return ${spellCombine(scatter)};
    }
    static __device__ inline void update(T* cell, T x) {
      ${spellAtomic(scatter)}
    }`;
  const grid = { blocks: Math.min(mostBlocks, Math.ceil(terms / threads / unroll)), threads };
  const named = { indices, values, target, identity, terms, length, width };
  if (cells > sharedCells) {
    plan.launch({ definitions, body: eachTerm(scatter, 'update(target + cell, x);') }, grid, named);
    return;
  }
  const value = Math.min(32, 2 ** Math.floor(Math.log2(sharedCells / cells)));
  const copies = { dtype: 'u32', value } as const;
  plan.launch({ definitions, body: throughShared(scatter) }, grid, { ...named, copies });
}

export function scatterOnGpu(plan: CudaPlan, scatter: Scatter): void {
  const isFloatSum = scatter.reduction === 'add' && kindOf(scatter.identity.dtype) === 'float';
  (isFloatSum ? sumSorted : scatterAtomically)(plan, scatter);
}
