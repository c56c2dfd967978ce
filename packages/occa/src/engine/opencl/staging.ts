// Asynchronous copies to and from host arrays. Each piece passes through a driver-owned buffer, so
// the driver never has the address of an array that JavaScript could detach.

import {
  CleanupEntry,
  copyFromNative,
  HANDLE,
  RefCount,
  yieldIfDue,
} from '@warpline/core/internal';
import * as CL from '../../generated/opencl-constants.ts';
import type { CopyHooks } from '../engine.ts';
import type { HostCopy, Piece } from '../host-copy.ts';
import { OpenClBuffer } from './buffer.ts';
import { openClFailure, writing } from './library.ts';
import type { OpenClContext, OpenClQueue } from './queue.ts';

export interface StagedCopy {
  readonly context: OpenClContext;
  readonly queue: OpenClQueue;
  readonly buffer: OpenClBuffer;
  readonly byteOffset: number;
  readonly copy: HostCopy;
  readonly watch: CopyHooks;
}

/** For each host buffer, the queues that have an unfinished download into it. */
const awaited = new WeakMap<ArrayBufferLike, OpenClQueue[]>();

/** The queues that are downloading into the copy's host buffer. The copy must have pieces left. */
function downloadsInto(copy: HostCopy): OpenClQueue[] {
  const buffer = copy.buffer as ArrayBufferLike;
  const queues = awaited.get(buffer) ?? [];
  awaited.set(buffer, queues);
  return queues;
}

/** Blocks until the frees that wait only for enqueued work have happened. */
export function flushEnqueuedFrees({ queues, releases }: OpenClContext): void {
  for (const queue of queues) queue.pendingDownloads.completeAll();
  releases.sweep(true);
}

/** Runs `work` with a temporary buffer, which is freed once the commands that use it have ended. */
export function withTemporary<R>(
  context: OpenClContext,
  contents: number | Uint8Array,
  work: (spare: OpenClBuffer) => R,
): R {
  const flushFrees = (): void => flushEnqueuedFrees(context);
  const spare =
    typeof contents === 'number'
      ? OpenClBuffer.allocate(context, contents, flushFrees)
      : OpenClBuffer.allocate(context, contents.length, flushFrees, contents);
  try {
    return work(spare);
  } finally {
    spare.refCount.release();
  }
}

/** Enqueues pieces one at a time, with `pause` between them, unless later work must follow at once. */
async function inPieces(
  { queue, buffer, copy }: StagedCopy,
  enqueue: (piece: Piece) => void,
  pause: () => Promise<unknown>,
): Promise<void> {
  const start = async (): Promise<void> => {
    while (!copy.isDone) {
      await pause();
      if (copy.isDone) return;
      // Allocating a temporary buffer may collect a dropped stream, which completes this job
      // mid-step.
      buffer.refCount.retain();
      try {
        copy.step(enqueue);
      } finally {
        buffer.refCount.release();
      }
    }
  };
  buffer.moveTo(queue);
  if (queue.copies.idle) copy.step(enqueue);
  if (copy.isDone) return;
  await queue.copies.add({ start, complete: () => copy.finish(enqueue) }, [buffer.refCount]);
}

export async function upload(request: StagedCopy): Promise<void> {
  const { context, queue, buffer, byteOffset, copy } = request;
  const enqueue = (piece: Piece): void => {
    if (downloadsInto(copy).includes(queue)) queue.pendingDownloads.completeAll();
    withTemporary(context, copy.bytesOf(piece), (spare) =>
      buffer.copy(queue, byteOffset + piece.at, spare, 0, piece.byteLength),
    );
  };
  queue.refCount.retain();
  try {
    await inPieces(request, enqueue, () => queue.reached().then(yieldIfDue));
    await queue.reached();
  } finally {
    queue.refCount.release();
  }
}

/** Enqueues mapping a buffer. Releasing the returned `refCount` enqueues unmapping it. */
function mapForReading(
  context: OpenClContext,
  { native: on }: OpenClQueue,
  { native: from, refCount }: OpenClBuffer,
  size: number,
): { address: bigint; refCount: RefCount } {
  const { backend, raw } = context;
  // A buffer that is still mapped is not freed by its last release.
  const mapping = new CleanupEntry(backend, () => ({
    stage: 'interrupt',
    call: raw.clEnqueueUnmapMemObject.prepare(on, from, HANDLE, 0, null, null),
  }));
  const address = mapping.fill(
    writing('clEnqueueMapBuffer', (status) =>
      raw.clEnqueueMapBuffer(on, from, 0, CL.CL_MAP_READ, 0, size, 0, null, null, status),
    ),
  );
  function unmap(): void {
    const { unchecked } = context.raw.clEnqueueUnmapMemObject;
    const status = mapping.release(unchecked, on, from, address, 0, null, null);
    if (status !== 0) throw openClFailure('clEnqueueUnmapMemObject', status as number);
  }
  return { address, refCount: new RefCount(unmap, refCount) };
}

/** Enqueues mapping a spare buffer, and resolves when its bytes have been copied to `target`. */
function whenMapped(
  { context, queue, watch }: StagedCopy,
  spare: OpenClBuffer,
  size: number,
  target: () => Uint8Array,
): Promise<void> {
  const { address, refCount } = mapForReading(context, queue, spare, size);
  const held = [refCount];
  try {
    const event = queue.event();
    held.push(event.refCount);
    let isOver = false;
    const take = (): void => {
      if (!isOver) copyFromNative(context.backend, address, target());
      isOver = true;
    };
    const complete = (): void => {
      try {
        event.waitSync();
        take();
      } catch (error) {
        watch.onFailure?.(error);
        throw error;
      } finally {
        isOver = true;
      }
    };
    return queue.pendingDownloads.add({ start: () => event.wait().then(take), complete }, held);
  } finally {
    for (const refCount of held) refCount.release();
  }
}

export async function download(request: StagedCopy): Promise<void> {
  const { context, queue, buffer, byteOffset, copy } = request;
  let landed: Promise<void> = Promise.resolve();
  let failure: { error: unknown } | undefined;
  const enqueue = (piece: Piece): void => {
    if (failure) throw failure.error;
    landed = withTemporary(context, piece.byteLength, (spare) => {
      spare.copy(queue, 0, buffer, byteOffset + piece.at, piece.byteLength);
      return whenMapped(request, spare, piece.byteLength, () => copy.bytesOf(piece));
    }).catch((error) => {
      failure ??= { error };
    });
  };
  const queues = downloadsInto(copy);
  queues.push(queue);
  try {
    await inPieces(request, enqueue, () => landed);
  } finally {
    // Pieces arrive in order, so this waits for all: none may be written after the promise settles.
    await landed;
    queues.splice(queues.indexOf(queue), 1);
  }
  if (failure) throw failure.error;
}
