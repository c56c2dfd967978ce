import { WarplineError } from '@warpline/core';
import { outWord, type RefCount } from '@warpline/core/internal';
import type { Marker, Queue } from '../engine.ts';
import type { LiboccaContext } from './context.ts';

let markersMade = 0;

/** An `occa::streamTag`, which is made when the work ahead of it has been handed to libocca. */
class LiboccaMarker implements Marker {
  readonly refCount: RefCount;
  readonly #context: LiboccaContext;
  readonly #order = markersMade++;
  readonly #handedOver: Marker;
  #tag: bigint | undefined;

  constructor(context: LiboccaContext) {
    const { work, stream, traits, native } = context;
    const free = (): void => {
      if (this.#tag !== undefined) context.shim.call('free_tag', this.#tag);
    };
    this.refCount = stream.owning(free, context.refCount.retain());
    this.#context = context;
    try {
      work.inTurn(() => {
        this.#tag = outWord((out) => context.shim.call('tag', native, out));
        if (!traits.onHost) stream.noteWork();
      }, [this.refCount]);
    } catch (error) {
      this.refCount.release();
      throw error;
    }
    this.#handedOver = work.mark();
  }

  async wait(): Promise<void> {
    await this.#handedOver.wait();
    this.#context.work.reportFailure();
    await this.#context.stream.finish();
  }

  waitSync(): void {
    this.#handedOver.waitSync();
    this.#context.work.reportFailure();
    this.#context.stream.finishSync();
  }

  secondsSince(start: this): number {
    if (start.#order > this.#order) return -start.secondsSince(this);
    if (start.#tag === undefined || this.#tag === undefined)
      throw new WarplineError('INVALID_STATE', 'libocca failed to make this tag');
    const { shim, native } = this.#context;
    const seconds = new Float64Array(1);
    shim.call('time', native, start.#tag, this.#tag, seconds);
    return seconds[0] as number;
  }
}

/**
 * libocca cannot make one stream wait for another, so all of a device's queues share one stream.
 */
export function createQueue(context: LiboccaContext, parent: RefCount): Queue {
  const { work, stream } = context;
  const inOrder = work.createQueue(parent);
  return {
    ...inOrder,
    finish: () => inOrder.finish().then(() => stream.finish()),
    finishSync(): void {
      inOrder.finishSync();
      stream.finishSync();
    },
    mark: () => new LiboccaMarker(context),
  };
}
