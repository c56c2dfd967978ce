import { setImmediate, setTimeout } from 'node:timers/promises';
import { outInt, outWord, RefCount, type TrackedHandle } from '@warpline/core/internal';
import * as CL from '../../generated/opencl-constants.ts';
import { type OpenCl, openClFailure } from './library.ts';

interface EventContext extends OpenCl {
  /** Keeps the `cl_context` alive. */
  readonly root: RefCount;
}

/** A wait polls on every turn of the event loop for this long, and then backs off. */
const SPIN_MS = 2;
const LONGEST_PAUSE_MS = 8;

/** The end of an enqueued command. */
export class OpenClEvent {
  readonly refCount: RefCount;
  /** The `cl_event`, as a wait list of one. */
  readonly native: BigUint64Array;
  readonly #context: EventContext;
  readonly #id: bigint;

  /** Takes over the reference. */
  constructor(context: EventContext, { native: id, release }: TrackedHandle) {
    this.refCount = new RefCount(release, context.root);
    this.native = BigUint64Array.of(id);
    this.#context = context;
    this.#id = id;
  }

  async wait(): Promise<void> {
    this.refCount.retain();
    try {
      for (const start = performance.now(); !this.isReached(); ) {
        const waited = performance.now() - start;
        if (waited < SPIN_MS) await setImmediate();
        else await setTimeout(Math.min(waited / 16, LONGEST_PAUSE_MS));
      }
    } finally {
      this.refCount.release();
    }
  }

  waitSync(): void {
    this.#context.cl.clWaitForEvents(1, this.native);
  }

  isReached(): boolean {
    const { cl } = this.#context;
    const status = outInt((out) =>
      cl.clGetEventInfo(this.#id, CL.CL_EVENT_COMMAND_EXECUTION_STATUS, 4, out, null),
    );
    if (status < 0) throw openClFailure('An enqueued command', status);
    return status === CL.CL_COMPLETE;
  }

  /** The device's clock when it was reached. */
  nanoseconds(): bigint {
    const { cl } = this.#context;
    return outWord((out) =>
      cl.clGetEventProfilingInfo(this.#id, CL.CL_PROFILING_COMMAND_END, 8, out, null),
    );
  }
}
