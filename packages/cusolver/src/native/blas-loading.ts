// cuBLAS loads its kernels in the first call that needs them, which takes up to a tenth of a second.
// An operation that gives a promise has a background thread make such calls first, on scratch memory.
import type { NativeCall } from '@warpline/core';
import { scalarBytes } from '@warpline/core/library';
import type { ElementType } from '../element-types.ts';
import type { blasInterface } from '../generated/blas-interface.ts';
import { listAddresses } from '../kernels/copy.ts';
import { addressAt, type Matrices } from '../matrices.ts';
import { Queue } from '../queue.ts';
import type { CusolverState } from '../state.ts';
import { backgroundBlasOf } from './handles.ts';
import { cublas, failure } from './library.ts';
import type { Argument } from './routines.ts';

/** The routines that are loaded together. */
export type BlasGroup = 'solves' | 'batched solves' | 'products';

const SIZE = 256;

/** A function, and what it takes after the handle. Each 0 is the first member of an enum. */
type Sample = readonly [name: keyof typeof blasInterface, ...args: Argument[]];

function samplesOf(group: BlasGroup, queue: Queue, scratch: Matrices): Sample[] {
  const { letter, dtype, bytes } = scratch.type;
  const one = new Uint8Array(new ArrayBuffer(bytes));
  one.set(scalarBytes(dtype, 1, 'alpha'));
  const [a, b] = [addressAt(scratch, 0), addressAt(scratch, 1)];
  if (group === 'products') {
    const name = dtype === 'f64' ? 'cublasDgemm_v2' : 'cublasSgemm_v2';
    return [[name, 0, 0, SIZE, SIZE, SIZE, one, a, SIZE, a, SIZE, one, b, SIZE]];
  }
  const solve = [0, 0, 0, 0, SIZE, SIZE, one];
  if (group === 'solves') {
    return [
      [`cublas${letter}trsv_v2`, 0, 0, 0, SIZE, a, SIZE, b, 1],
      [`cublas${letter}trsm_v2`, ...solve, a, SIZE, b, SIZE],
    ];
  }
  const { address: list } = listAddresses(queue, scratch);
  return [
    [`cublas${letter}getrfBatched`, SIZE, list, SIZE, b, b + BigInt(4 * SIZE), 1],
    [`cublas${letter}trsmBatched`, ...solve, list, SIZE, list + 8n, SIZE, 1],
  ];
}

async function load(state: CusolverState, group: BlasGroup, type: ElementType): Promise<void> {
  const { context, ownLibraryStream: stream } = state;
  const handle = await backgroundBlasOf(context);
  using queue = new Queue(state, stream);
  const scratch = queue.matrices(type, { rows: SIZE, columns: SIZE, count: 2 });
  const { array } = scratch;
  queue.enqueue({ reads: [], writes: [array] }, (native) => {
    context.driver.cuMemsetD8Async(array.address, 0, array.byteLength, native);
    cublas.in(context).functions.cublasSetStream_v2(handle, native);
  });
  try {
    for (const [name, ...args] of samplesOf(group, queue, scratch)) {
      const prepare = cublas.raw(context.backend)[name].prepare as (
        ...all: Argument[]
      ) => NativeCall;
      const status = await context.runEnqueuing(prepare(handle, ...args));
      if (status !== 0) throw context.findFault() ?? failure(name, status);
    }
  } finally {
    // The scratch memory is freed only after the calls' work.
    await stream.synchronize();
  }
}

/** Resolves when a call of the group's routines for `type` would not block for long. */
export async function loadBlas(
  state: CusolverState,
  group: BlasGroup,
  type: ElementType,
): Promise<void> {
  const { loaded, turns } = state.handles;
  const key = `${type.letter} ${group}`;
  if (loaded.has(key)) return;
  await turns.take(async () => {
    if (!loaded.has(key)) await load(state, group, type);
    loaded.add(key);
  });
}
