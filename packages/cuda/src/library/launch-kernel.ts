import { backlog } from '../driver/backlog.ts';
import type { Driver } from '../driver/driver.ts';
import type { LibraryContext } from './context.ts';

/** A launch of a library's own kernel. One object can serve many launches. */
export interface KernelLaunch {
  /** Gives the `CUfunction`. */
  readonly kernel: () => bigint;
  /** The grid's blocks and each block's threads, along two axes. */
  readonly shape: readonly [gridX: number, gridY: number, blockX: number, blockY: number];
  /** The address of each argument. */
  readonly pointers: BigUint64Array;
  /** What holds the arguments. The caller may overwrite it for the next launch. */
  readonly buffer: ArrayBufferLike;
  /** Whether all blocks run at once, and so may wait for each other. */
  readonly isCooperative?: boolean | undefined;
}

function launchNow(cu: Driver, stream: bigint, launch: KernelLaunch): void {
  const { kernel, pointers } = launch;
  const [gridX, gridY, blockX, blockY] = launch.shape;
  if (launch.isCooperative)
    cu.cuLaunchCooperativeKernel(kernel(), gridX, gridY, 1, blockX, blockY, 1, 0, stream, pointers);
  else cu.cuLaunchKernel(kernel(), gridX, gridY, 1, blockX, blockY, 1, 0, stream, pointers, null);
}

/** Enqueues a kernel on a `CUstream`, and checks nothing. Call it inside `enqueue`. */
export function launchKernel(
  { state }: LibraryContext,
  stream: bigint,
  launch: KernelLaunch,
): void {
  if (!backlog.isActive) launchNow(state.cu, stream, launch);
  else state.workInOrder((cu) => launchNow(cu, stream, launch), [stream], [launch.buffer]);
}
