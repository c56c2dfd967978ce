import { isMainThread } from 'node:worker_threads';
import { RefCount, type TrackedHandle } from '@warpline/core/internal';
import * as CL from '../../generated/opencl-constants.ts';
import { recovering } from '../budget.ts';
import { isExhaustion, writing } from './library.ts';
import type { OpenClContext, OpenClQueue } from './queue.ts';

export type Transfer = 'clEnqueueReadBuffer' | 'clEnqueueWriteBuffer';

/** The part of a buffer that a command touches. By default all of it. */
export interface Use {
  readonly buffer: OpenClBuffer;
  readonly byteOffset?: number;
  readonly byteLength?: number;
}

/**
 * A Worker can be terminated between any two native calls, which frees its arrays. So in a Worker
 * the driver may use a host array only within one blocking call, and never in place.
 */
const MAY_USE_IN_PLACE = isMainThread;

/** Keeps the host arrays that enqueued commands may still use from the garbage collector. */
const inUse = new Set<{ readonly array: ArrayBufferView | undefined }>();

/** A `cl_mem`. With `host`, its contents are those of that array whenever no command is pending. */
export class OpenClBuffer {
  readonly refCount: RefCount;
  readonly native: bigint;
  readonly host: ArrayBufferView | undefined;
  readonly untrack: () => void;
  readonly #context: OpenClContext;
  /** The queue that last used the buffer. It is retained. */
  #queue: OpenClQueue | undefined;

  /** Takes over `reference` and one count of `backing`, which is released after the `cl_mem`. */
  constructor(
    context: OpenClContext,
    reference: TrackedHandle,
    backing: RefCount,
    host?: ArrayBufferView,
  ) {
    const { native, untrack } = reference;
    const use = { array: host };
    inUse.add(use);
    const release = (): void => {
      try {
        reference.release();
      } finally {
        inUse.delete(use);
        this.#queue?.refCount.release();
        backing.release();
      }
    };
    this.refCount = new RefCount(() =>
      this.#queue ? context.releases.after(this.#queue, release) : release(),
    );
    this.native = native;
    this.host = host;
    this.untrack = untrack;
    this.#context = context;
  }

  /** A buffer of the device's own memory, with a copy of `contents` if they are given. */
  static allocate(
    context: OpenClContext,
    byteLength: number,
    flushFrees: () => void,
    contents?: Uint8Array,
  ): OpenClBuffer {
    context.releases.sweep();
    const charge = context.budget.charge(byteLength, flushFrees, context.refCount);
    try {
      const flags = contents ? CL.CL_MEM_COPY_HOST_PTR : 0;
      const reference = recovering(flushFrees, () => {
        try {
          return createBuffer(context, flags, byteLength, contents);
        } catch (error) {
          if (isExhaustion(error)) return undefined;
          throw error;
        }
      });
      if (!reference) throw context.budget.shortage(byteLength);
      return new OpenClBuffer(context, reference, charge.retain());
    } finally {
      charge.release();
    }
  }

  /** A buffer that mirrors a host array. Consumes one count of `backing`, even if it throws. */
  static over(context: OpenClContext, host: ArrayBufferView, backing: RefCount): OpenClBuffer {
    try {
      context.releases.sweep();
      const reference =
        host.byteLength && MAY_USE_IN_PLACE
          ? createBuffer(context, CL.CL_MEM_USE_HOST_PTR, host.byteLength, host)
          : createBuffer(context, 0, host.byteLength);
      return new OpenClBuffer(context, reference, backing.retain(), host);
    } finally {
      backing.release();
    }
  }

  /**
   * Enqueues a command that uses some buffers. It orders the command after each buffer's last
   * queue, since use by two queues at once is undefined. It also syncs host-backed buffers before
   * and after, since a device may cache them.
   */
  static use(queue: OpenClQueue, uses: readonly Use[], enqueue: () => void): void {
    for (const use of uses) {
      use.buffer.moveTo(queue);
      use.buffer.#exchange(queue, 'clEnqueueWriteBuffer', use);
    }
    enqueue();
    for (const use of uses) use.buffer.#exchange(queue, 'clEnqueueReadBuffer', use);
  }

  /** Makes the later work of `queue` wait for that of the queue which used it last. */
  moveTo(queue: OpenClQueue): void {
    const last = this.#queue;
    if (last === queue) return;
    if (last) {
      const marker = last.mark();
      try {
        queue.waitFor(marker);
      } finally {
        marker.refCount.release();
      }
    }
    queue.refCount.retain();
    this.#queue = queue;
    last?.refCount.release();
  }

  /** Enqueues a copy to or from `array`, which must stay where it is until that has ended. */
  transfer(
    queue: OpenClQueue,
    command: Transfer,
    byteOffset: number,
    array: ArrayBufferView,
  ): void {
    OpenClBuffer.use(queue, [{ buffer: this, byteOffset, byteLength: array.byteLength }], () =>
      this.#enqueueTransfer(queue, command, byteOffset, array.byteLength, array),
    );
  }

  /** Enqueues a copy from a range that does not overlap its target. */
  copy(queue: OpenClQueue, to: number, source: OpenClBuffer, from: number, size: number): void {
    const uses = [
      { buffer: source, byteOffset: from, byteLength: size },
      { buffer: this, byteOffset: to, byteLength: size },
    ];
    const { clEnqueueCopyBuffer } = this.#context.cl;
    OpenClBuffer.use(queue, uses, () =>
      clEnqueueCopyBuffer(queue.native, source.native, this.native, from, to, size, 0, null, null),
    );
  }

  #exchange(queue: OpenClQueue, command: Transfer, { byteOffset = 0, byteLength }: Use): void {
    const { host } = this;
    if (!host?.byteLength) return;
    const address = this.#context.backend.addressOf(host) + BigInt(byteOffset);
    this.#enqueueTransfer(queue, command, byteOffset, byteLength ?? host.byteLength, address);
  }

  #enqueueTransfer(
    queue: OpenClQueue,
    command: Transfer,
    at: number,
    size: number,
    data: bigint | ArrayBufferView,
  ): void {
    const blocks = Number(!MAY_USE_IN_PLACE);
    this.#context.cl[command](queue.native, this.native, blocks, at, size, data, 0, null, null);
  }
}

function createBuffer(
  { raw, native, registry }: OpenClContext,
  flags: number,
  byteLength: number,
  host?: ArrayBufferView,
): TrackedHandle {
  const size = Math.max(byteLength, 1);
  return registry.own(
    'clReleaseMemObject',
    writing('clCreateBuffer', (status) =>
      raw.clCreateBuffer(native, CL.CL_MEM_READ_WRITE | flags, size, host ?? null, status),
    ),
  );
}
