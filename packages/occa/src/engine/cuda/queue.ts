import { RefCount } from '@warpline/core/library';
import type { Context, Event, Stream } from '@warpline/cuda';
import { LibraryStream, StreamBinding } from '@warpline/cuda/library';
import type { Marker, Queue } from '../engine.ts';

class CudaMarker implements Marker {
  readonly refCount: RefCount;
  readonly event: Event;

  constructor(event: Event, parent: RefCount) {
    this.refCount = new RefCount(() => event.dispose(), parent);
    this.event = event;
  }

  wait(): Promise<void> {
    return this.event.synchronize();
  }

  waitSync(): void {
    this.event.synchronizeSync();
  }

  secondsSince(start: this): number {
    return this.event.millisecondsSince(start.event) / 1000;
  }
}

export class CudaQueue implements Queue {
  readonly refCount: RefCount;
  readonly #context: Context;
  readonly #own: Stream | undefined;

  /** With no stream of its own it follows the context's current one, into a capture too. */
  constructor(context: Context, refCount: RefCount, own?: Stream) {
    this.refCount = refCount;
    this.#context = context;
    this.#own = own;
  }

  get stream(): Stream {
    return this.#own ?? this.#context.stream;
  }

  finish(): Promise<void> {
    return this.stream.synchronize();
  }

  finishSync(): void {
    this.stream.synchronizeSync();
  }

  mark(): Marker {
    const event = this.#context.createEvent();
    try {
      return new CudaMarker(event.record(this.stream), this.refCount);
    } catch (error) {
      event.dispose();
      throw error;
    }
  }

  waitFor({ event }: CudaMarker): void {
    this.stream.wait(event);
  }

  follow(other: CudaQueue): void {
    const streams = new StreamBinding(this.#context);
    const current = streams.resolve(this.stream);
    const followed = streams.resolve(other.stream);
    current.follow(followed);
    // Inside `withStream` the current stream is temporary, so the default stream must wait too.
    const defaultStream = LibraryStream.defaultOf(current.context);
    if (!this.#own && current !== defaultStream) defaultStream.follow(followed);
  }
}
