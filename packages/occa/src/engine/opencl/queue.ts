import type { Backend } from '@warpline/core';
import { cleanUp, RefCount } from '@warpline/core/internal';
import * as CL from '../../generated/opencl-constants.ts';
import { atExit } from '../at-exit.ts';
import type { Budget } from '../budget.ts';
import type { Marker, Queue } from '../engine.ts';
import { syncJob, WorkList } from '../ordered/work-list.ts';
import type { DeviceFacts } from './devices.ts';
import { OpenClEvent } from './event.ts';
import { type OpenCl, type OpenClRegistry, writing } from './library.ts';
import type { Releases } from './releases.ts';

/** What an OpenCL device's queues, memory and kernels share. */
export interface OpenClContext extends OpenCl {
  readonly refCount: RefCount;
  /** Keeps only the `cl_context` alive, whereas `refCount` keeps the default queue too. */
  readonly root: RefCount;
  readonly backend: Backend;
  readonly native: bigint;
  readonly device: DeviceFacts;
  readonly registry: OpenClRegistry;
  readonly budget: Budget;
  readonly releases: Releases;
  readonly queues: Set<OpenClQueue>;
}

/** An event, and the downloads before it that had yet to reach their host arrays. */
class OpenClMarker implements Marker {
  readonly refCount: RefCount;
  readonly event: OpenClEvent;
  readonly landed: Marker | undefined;

  constructor(event: OpenClEvent, landed: Marker | undefined) {
    this.refCount = event.refCount;
    this.event = event;
    this.landed = landed;
  }

  async wait(): Promise<void> {
    await this.event.wait();
    await this.landed?.wait();
  }

  waitSync(): void {
    this.event.waitSync();
    this.landed?.waitSync();
  }

  secondsSince(start: this): number {
    return Number(this.event.nanoseconds() - start.event.nanoseconds()) / 1e9;
  }
}

export class OpenClQueue implements Queue {
  readonly refCount: RefCount;
  readonly native: bigint;
  /** Copies with host arrays that are not yet wholly enqueued. */
  readonly copies = new WorkList();
  /** Enqueued pieces of downloads, which the host has yet to put into their arrays. */
  readonly pendingDownloads = new WorkList();
  readonly #context: OpenClContext;
  #flushing = false;

  constructor(context: OpenClContext, parent: RefCount) {
    const { raw, device, queues, releases } = context;
    const reference = context.registry.own(
      'clReleaseCommandQueue',
      writing('clCreateCommandQueue', (status) =>
        raw.clCreateCommandQueue(context.native, device.id, CL.CL_QUEUE_PROFILING_ENABLE, status),
      ),
    );
    const { native } = reference;
    // A CPU's driver compiles and runs on threads of this process, and crashes if it ends under them.
    const forget = device.isCpu ? atExit(() => context.cl.clFinish(native)) : undefined;
    const release = (): void => {
      forget?.();
      reference.release();
    };
    this.refCount = new RefCount(() => {
      queues.delete(this);
      releases.after(this, release);
    }, parent);
    this.native = native;
    this.#context = context;
    queues.add(this);
  }

  /** Enqueues the rest of every copy, so that what is enqueued next comes after them. */
  flushCopies(): void {
    if (this.#flushing) return;
    this.#flushing = true;
    try {
      this.copies.completeAll();
    } finally {
      this.#flushing = false;
    }
  }

  /** Marks the end of what has been enqueued. The caller releases it. */
  event(): OpenClEvent {
    const context = this.#context;
    const event = new OpenClEvent(
      context,
      context.registry.own('clReleaseEvent', (out) =>
        context.cl.clEnqueueMarkerWithWaitList(this.native, 0, null, out),
      ),
    );
    try {
      context.cl.clFlush(this.native);
      return event;
    } catch (error) {
      event.refCount.release();
      throw error;
    }
  }

  /** Resolves when what has been enqueued has ended. */
  async reached(): Promise<void> {
    const event = this.event();
    const reached = event.wait();
    event.refCount.release();
    await reached;
  }

  async finish(): Promise<void> {
    let ended: Promise<unknown> | undefined;
    const watch = (): void => {
      ended = Promise.all([this.reached(), this.pendingDownloads.mark().wait()]);
      // Its failure is reported below, a few microtasks later.
      ended.catch(() => {});
    };
    if (this.copies.idle) watch();
    else await this.copies.add(syncJob(watch), [this.refCount]);
    await ended;
  }

  finishSync(): void {
    this.flushCopies();
    this.pendingDownloads.completeAll();
    this.#context.cl.clFinish(this.native);
  }

  mark(): OpenClMarker {
    this.flushCopies();
    return new OpenClMarker(
      this.event(),
      this.pendingDownloads.idle ? undefined : this.pendingDownloads.mark(),
    );
  }

  waitFor({ event }: OpenClMarker): void {
    this.flushCopies();
    this.#enqueueBarrier(event);
  }

  follow(other: OpenClQueue): void {
    const join = (): void => {
      const { event, landed } = other.mark();
      try {
        this.#enqueueBarrier(event);
      } finally {
        event.refCount.release();
      }
      if (!landed) return;
      void this.pendingDownloads.add(
        { start: () => landed.wait(), complete: () => landed.waitSync() },
        [],
      );
    };
    if (other.copies.idle) {
      join();
      return;
    }
    const { complete } = syncJob(() => cleanUp(join));
    const start = (): Promise<void> => other.copies.mark().wait().then(complete);
    void this.copies.add({ start, complete }, [other.refCount, this.refCount]);
  }

  #enqueueBarrier(event: OpenClEvent): void {
    this.#context.cl.clEnqueueBarrierWithWaitList(this.native, 1, event.native, null);
  }
}
