// A library's small kernels as PTX that every supported driver can compile, so that it needs no NVRTC.
import { loadInOrder } from '../streams/loading.ts';
import type { LibraryContext } from './context.ts';
import { launchKernel } from './launch-kernel.ts';
import type { LibraryStream } from './stream.ts';

const MOST_PARAMETERS = 16;
const BLOCK_THREADS = 256;

/** Enough threads for a `gridStrideLoop` to fill any GPU. */
export const GRID_STRIDE_THREADS: number = 2 ** 18;

/** A kernel in PTX, whose parameters are all 64-bit words. `body` finds each in a register of its name. */
export interface PtxKernel<P extends string = string> {
  /** Kernels of one name must have one body. */
  readonly name: string;
  /** From 1 to 16. */
  readonly parameters: readonly P[];
  /** Its declarations and instructions. */
  body(): string;
}

/**
 * A module of one kernel. `%index` starts as the thread's number, and `%threads` is their count.
 * `%at`, `%test`, `%half` and `%bits0` to `%bits2` are for any snippet to overwrite.
 */
export function ptxOf({ name, parameters, body }: PtxKernel): string {
  return `.version 7.0
.target sm_50
.address_size 64
.visible .entry ${name}(${parameters.map((each) => `.param .u64 p_${each}`).join(', ')}) {
  .reg .pred %test;
  .reg .b16 %half;
  .reg .b32 %bits0, %bits1, %bits2;
  .reg .b64 %index, %threads, %at, ${parameters.map((each) => `%${each}`).join(', ')};
  ${parameters.map((each) => `ld.param.u64 %${each}, [p_${each}];`).join('\n  ')}
  mov.u32 %bits0, %ctaid.x;
  mov.u32 %bits1, %ntid.x;
  mov.u32 %bits2, %tid.x;
  mad.lo.u32 %bits0, %bits0, %bits1, %bits2;
  cvt.u64.u32 %index, %bits0;
  mov.u32 %bits0, %nctaid.x;
  mul.wide.u32 %threads, %bits0, %bits1;
  ${body()}
  ret;
}
`;
}

/** Runs `step` for each `%index` below `%length` that falls to this thread. Once in a kernel. */
export function gridStrideLoop(step: string): string {
  return `
NEXT:
  setp.ge.u64 %test, %index, %length;
  @%test bra DONE;
  ${step}
  add.u64 %index, %index, %threads;
  bra NEXT;
DONE:`;
}

const entries = new WeakMap<LibraryContext, Map<string, () => bigint>>();

function entryOf(context: LibraryContext, kernel: PtxKernel): () => bigint {
  const { name } = kernel;
  const known = entries.get(context) ?? new Map<string, () => bigint>();
  let entry = known.get(name);
  if (entry === undefined) {
    entry = loadInOrder(context.state, ptxOf(kernel), name, () => known.delete(name));
    entries.set(context, known.set(name, entry));
  }
  return entry;
}

/** A launch's arguments, and after them the list of pointers that lead to them. */
const words = new BigUint64Array(2 * MOST_PARAMETERS);

/**
 * Enqueues a kernel, which is loaded on first use and lasts as long as the context. Call it inside
 * `enqueue`. Exactly `threads` run if that is a power of two. Otherwise the last block is filled up.
 */
export function launchPtx<P extends string>(
  context: LibraryContext,
  stream: LibraryStream,
  kernel: PtxKernel<P>,
  threads: number,
  values: Readonly<Record<NoInfer<P>, bigint | number>>,
): void {
  const entry = entryOf(context, kernel);
  const start = context.backend.addressOf(words);
  for (const [index, name] of kernel.parameters.entries()) {
    words[index] = BigInt(values[name]);
    words[MOST_PARAMETERS + index] = start + BigInt(8 * index);
  }
  const pointers = words.subarray(MOST_PARAMETERS);
  const block = Math.min(threads, BLOCK_THREADS);
  const shape = [Math.ceil(threads / block), 1, block, 1] as const;
  launchKernel(context, stream.native, { kernel: entry, shape, pointers, buffer: words.buffer });
}
