import { ArgumentError, type WaitOptions } from '@warpline/core';
import { checkNotDisposed, describe, inspectAs, RefCount, Resource } from '@warpline/core/internal';
import type { Marker, Queue } from './engine/engine.ts';
import type { Device } from './owners.ts';
import { waitWith } from './waiting.ts';

/** Returns `value` if it is a live stream or tag of `device`. */
export function checkOwn<R extends Stream | StreamTag>(
  value: unknown,
  kind: { prototype: R; name: string },
  device: Device,
  argument: string,
): R {
  const own = Object.prototype.isPrototypeOf.call(kind.prototype, value as object)
    ? (value as R)
    : undefined;
  if (own?.device !== device) {
    throw new ArgumentError(
      argument,
      `a ${kind.name} of this device`,
      own ? 'one of another device' : describe(value),
    );
  }
  checkNotDisposed(own);
  return own;
}

/** A point in a stream's work, for waiting and for timing. */
export class StreamTag extends Resource {
  /** The device that made it. */
  readonly device: Device;
  /** @internal */
  readonly marker: Marker;

  /** @internal */
  constructor(device: Device, marker: Marker) {
    super(marker.refCount);
    this.device = device;
    this.marker = marker;
  }

  /** Resolves when the work before the tag has ended. */
  wait(options: WaitOptions = {}): Promise<void> {
    return waitWith(options, () => {
      checkNotDisposed(this);
      return this.marker.wait();
    });
  }

  /** `wait`, blocking. */
  waitSync(): void {
    checkNotDisposed(this);
    this.marker.waitSync();
  }
}

inspectAs(StreamTag, ({ device }) => ({ mode: device.mode }));

/** The default stream's queue is the device's own. */
function streamHandle({ state }: Device, queue: Queue): RefCount {
  if (queue === state.engine.defaultQueue) return RefCount.none.retain();
  return new RefCount(() => state.retire(queue));
}

/** A queue of work that runs in order. Disposing it lets the work in it finish. */
export class Stream extends Resource {
  /** The device that made it. */
  readonly device: Device;
  /** @internal */
  readonly queue: Queue;

  /** @internal */
  constructor(device: Device, queue: Queue) {
    super(streamHandle(device, queue));
    this.device = device;
    this.queue = queue;
    device.state.queues.add(queue);
  }

  /** A device's default stream is disposed with the device, and not before. */
  override get disposed(): boolean {
    return this.queue === this.device.state.engine.defaultQueue
      ? this.device.disposed
      : super.disposed;
  }

  /** Marks the end of the work now in this stream. */
  tag(): StreamTag {
    checkNotDisposed(this);
    return new StreamTag(this.device, this.queue.mark());
  }

  /** Makes later work in this stream wait for a tag of another. The host does not wait. */
  waitFor(tag: StreamTag): void {
    checkNotDisposed(this);
    this.queue.waitFor(checkOwn(tag, StreamTag, this.device, 'tag').marker);
  }

  /** Resolves when the work enqueued so far has ended. */
  async finish(options: WaitOptions = {}): Promise<void> {
    checkNotDisposed(this);
    await this.device.state.finish([this.queue], options);
  }

  /** `finish`, blocking. */
  finishSync(): void {
    checkNotDisposed(this);
    this.device.state.finishSync([this.queue]);
  }
}

inspectAs(Stream, (stream) => ({
  mode: stream.device.mode,
  default: stream === stream.device.defaultStream,
  current: stream === stream.device.stream,
}));
