import type { HostArray } from '@warpline/core';
import { abortable, type Conversion, type RefCount } from '@warpline/core/internal';
import { type CopyHooks, detaching, type Region, type Storage } from '../engine.ts';
import { isLent, isResizable, retainHostArray } from '../host-arrays.ts';
import { HostCopy } from '../host-copy.ts';
import { OpenClBuffer, type Transfer } from './buffer.ts';
import type { OpenClContext, OpenClQueue } from './queue.ts';
import { download, upload, withTemporary } from './staging.ts';

/**
 * Waits for the work now in `queue`, and then releases `hold`. A blocking finish releases it too.
 */
async function whenEnded(queue: OpenClQueue, hold: RefCount, signal?: AbortSignal): Promise<void> {
  const held = [hold];
  let ended: Promise<void>;
  try {
    const event = queue.event();
    held.push(event.refCount);
    ended = queue.pendingDownloads.add(
      { start: () => event.wait(), complete: () => event.waitSync() },
      held,
    );
  } catch (error) {
    // With no event to wait on, block: the driver may use the array until the copy has ended.
    queue.finishSync();
    throw error;
  } finally {
    for (const refCount of held) refCount.release();
  }
  await ended;
  signal?.throwIfAborted();
}

/** Memory in one buffer. */
export class OpenClStorage implements Storage {
  readonly refCount: RefCount;
  readonly address = undefined;
  readonly native: bigint;
  readonly host: ArrayBufferView | undefined;
  readonly detach: Storage['detach'];
  readonly buffer: OpenClBuffer;
  readonly #context: OpenClContext;

  /** Takes over the caller's count of `buffer`. Only an `owned` buffer may be detached. */
  constructor(context: OpenClContext, buffer: OpenClBuffer, owned = false) {
    const { refCount } = buffer;
    this.refCount = refCount;
    this.native = buffer.native;
    this.host = buffer.host;
    this.detach = owned ? detaching(refCount, buffer.untrack) : undefined;
    this.buffer = buffer;
    this.#context = context;
  }

  read(queue: OpenClQueue, at: number, target: HostArray, watch: CopyHooks): Promise<void> {
    return this.#transferAsync('clEnqueueReadBuffer', queue, at, target, watch);
  }

  write(
    queue: OpenClQueue,
    at: number,
    data: HostArray,
    watch: CopyHooks,
    conversion?: Conversion,
  ): Promise<void> {
    return this.#transferAsync('clEnqueueWriteBuffer', queue, at, data, watch, conversion);
  }

  readSync(queue: OpenClQueue, byteOffset: number, target: HostArray): void {
    this.#transferSync('clEnqueueReadBuffer', queue, byteOffset, target);
  }

  writeSync(queue: OpenClQueue, byteOffset: number, data: HostArray): void {
    this.#transferSync('clEnqueueWriteBuffer', queue, byteOffset, data);
  }

  copy(queue: OpenClQueue, byteOffset: number, source: Region, byteLength: number): void {
    queue.flushCopies();
    const from = (source.storage as OpenClStorage).buffer;
    const overlaps =
      from.native === this.native
        ? Math.abs(byteOffset - source.byteOffset) < byteLength
        : from.host && from.host.buffer === this.host?.buffer;
    if (!overlaps) {
      this.buffer.copy(queue, byteOffset, from, source.byteOffset, byteLength);
      return;
    }
    withTemporary(this.#context, byteLength, (spare) => {
      spare.copy(queue, 0, from, source.byteOffset, byteLength);
      this.buffer.copy(queue, byteOffset, spare, 0, byteLength);
    });
  }

  fill(queue: OpenClQueue, byteOffset: number, count: number, element: Uint8Array): void {
    queue.flushCopies();
    const byteLength = count * element.length;
    OpenClBuffer.use(queue, [{ buffer: this.buffer, byteOffset, byteLength }], () => {
      this.#context.cl.clEnqueueFillBuffer(
        queue.native,
        this.native,
        element,
        element.length,
        byteOffset,
        byteLength,
        0,
        null,
        null,
      );
    });
  }

  /** Lets the driver use the array itself. */
  #enqueueDirectly(command: Transfer, queue: OpenClQueue, at: number, array: HostArray): void {
    const { buffer } = this;
    if (this.host?.buffer !== array.buffer) {
      buffer.transfer(queue, command, at, array);
      return;
    }
    // The array may overlap the buffer's own bytes.
    withTemporary(this.#context, array.byteLength, (spare) => {
      if (command === 'clEnqueueReadBuffer') spare.copy(queue, 0, buffer, at, array.byteLength);
      else buffer.moveTo(queue);
      spare.transfer(queue, command, 0, array);
      if (command === 'clEnqueueWriteBuffer') buffer.copy(queue, at, spare, 0, array.byteLength);
    });
  }

  #transferSync(command: Transfer, queue: OpenClQueue, at: number, array: HostArray): void {
    queue.flushCopies();
    queue.pendingDownloads.completeAll();
    try {
      this.#enqueueDirectly(command, queue, at, array);
    } finally {
      queue.finishSync();
    }
  }

  #transferAsync(
    command: Transfer,
    queue: OpenClQueue,
    byteOffset: number,
    array: HostArray,
    watch: CopyHooks,
    conversion?: Conversion,
  ): Promise<void> {
    if (isResizable(array)) {
      this.#transferSync(command, queue, byteOffset, array);
      return Promise.resolve();
    }
    if (!isLent(array)) {
      const stage = command === 'clEnqueueReadBuffer' ? download : upload;
      const { buffer } = this;
      const copy = new HostCopy(array, watch, conversion);
      const request = { context: this.#context, queue, buffer, byteOffset, copy, watch };
      return abortable(watch.signal, () => stage(request));
    }
    // Kernels may use this array in place, so the copy must be enqueued in order with them. It
    // cannot be cancelled after that, so an abort is reported only once it has ended.
    queue.flushCopies();
    this.#enqueueDirectly(command, queue, byteOffset, array);
    return whenEnded(queue, retainHostArray(array), watch.signal);
  }
}
