// A capture's calls keep their order with those in the backlog. On a busy device they all wait there
// until its callback has ended, so that a load which one of them needs can still come first.
import { type NativeArgument, WarplineError } from '@warpline/core';
import {
  type CleanupEntry,
  cleanUp,
  outWord,
  RefCount,
  runScoped,
  takeCaptureLock,
} from '@warpline/core/internal';
import { CUresult, CUstreamCaptureMode } from '@warpline/core/raw';
import { backlog, type CallOwner } from '../driver/backlog.ts';
import type { DriverConnection } from '../driver/connection.ts';
import type { Driver } from '../driver/driver.ts';
import type { CapturedWork } from '../graphs/captured-work.ts';
import { Capture, capturing } from './capture.ts';
import type { DeferredFrees } from './deferred-frees.ts';
import { isClear, LoadBarrier } from './load-barrier.ts';
import { captureBarrier } from './loading.ts';
import type { StreamState } from './stream-state.ts';

type RecordingContext = DriverConnection & DeferredFrees;

/** What the driver has made of a capture. */
interface Natives {
  /** The `CUgraph`, whose nodes name those of the executable. */
  readonly definition: bigint;
  readonly executable: bigint;
  readonly nodeCount: number;
}

/**
 * Adds the step that begins a capture. The result is for a later step: it ends the capture, if that
 * has begun, and gives any failure. If this Worker is terminated between them, another thread ends it,
 * and has the driver write the graph's handle to `target`, so that it can be freed.
 */
export function beginCapture(
  { context, native }: StreamState,
  target: bigint,
  begin: (cu: Driver, mode: number) => void,
): (out: NativeArgument) => Error | undefined {
  const ending = context.registry.reserve('cuStreamEndCapture', target);
  const step = (cu: Driver): unknown =>
    ending.fill((out) => {
      out[0] = native;
      // In any other mode, an allocation or a free anywhere on this thread would spoil the capture,
      // and no other thread could end it.
      begin(cu, CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED);
    });
  context.inOrder(step, [native]);
  return (out) => {
    if (ending.handle === 0n) return undefined;
    const status = ending.release(context.direct.cuStreamEndCapture.unchecked, native, out);
    if (status === 0) return undefined;
    if (status !== CUresult.CUDA_ERROR_STREAM_CAPTURE_UNJOINED)
      return context.failure('cuStreamEndCapture', status as number);
    return new WarplineError(
      'INVALID_STATE',
      'A stream joined the capture and was not joined back. Record an event on it, and have the ' +
        'capturing stream wait for that before the callback returns.',
    );
  };
}

/** Adds the steps that fill `graph` with what `work` enqueues. The capture ends whatever happens. */
function captureInto(
  graph: CleanupEntry,
  stream: StreamState,
  capture: Capture,
  work: () => unknown,
): void {
  const { context, native } = stream;
  const { handleSlot } = graph;
  let unlock = (): void => {};
  let end: ReturnType<typeof beginCapture> | undefined;
  try {
    const target = handleSlot ? context.backend.addressOf(handleSlot) : 0n;
    end = beginCapture(stream, target, (cu, mode) => {
      unlock = takeCaptureLock(context.backend);
      cu.cuStreamBeginCapture_v2(native, mode);
    });
    if (capture.work.failure) throw capture.work.failure.error;
    capture.join(stream);
    capturing.current = capture;
    runScoped('capture', work);
  } catch (error) {
    capture.work.failure = { error };
  }
  capturing.current = undefined;
  capture.end();
  const finish = (out: BigUint64Array): void => {
    const error = end?.(out);
    unlock();
    if (!error) return;
    out[0] = 0n;
    capture.work.fail(error);
  };
  backlog.add(() => context.whileCurrent(() => graph.fill(finish)), [native]);
}

function ownerFor(work: CapturedWork): CallOwner {
  const hasFailed = (): boolean => work.failure !== undefined;
  return {
    fail: work.fail,
    abandoning: (handles) => (capturing.current?.includesAny(handles) ? hasFailed : undefined),
  };
}

/** Captured work that is ready to replay. */
export class Recording {
  readonly work: CapturedWork;
  readonly uploads: Capture['uploads'];
  readonly kernels: ReadonlySet<string>;
  readonly refCount: RefCount;
  readonly #context: DriverConnection;
  readonly #graph: CleanupEntry;
  #natives: Natives | undefined;

  private constructor(context: RecordingContext, graph: CleanupEntry, capture: Capture) {
    const { work } = capture;
    this.work = work;
    this.uploads = capture.uploads;
    this.kernels = capture.kernels;
    this.#context = context;
    this.#graph = graph;
    this.refCount = new RefCount(() => {
      // With a conditional node, the driver also blocks for the device's work.
      if (work.hasConditionals && !work.failure) context.whenIdle(() => this.#destroy());
      else backlog.add(() => cleanUp(() => this.#destroy()));
      work.releaseAll();
    }, context.refCount);
  }

  /** Records what `enqueue` enqueues on `stream`, for replay in `context`. */
  static of(context: RecordingContext, stream: StreamState, enqueue: () => unknown): Recording {
    stream.ordering.prepareForCapture();
    const barrier = isClear(context, 0) ? undefined : new LoadBarrier();
    const capture = new Capture();
    const graph = stream.context.registry.reserve('cuGraphDestroy');
    const recording = new Recording(context, graph, capture);
    const { work } = capture;
    captureBarrier.current = barrier;
    try {
      backlog.withOwner(ownerFor(work), () => {
        captureInto(graph, stream, capture, enqueue);
        recording.#instantiate();
      });
    } catch (error) {
      work.fail(error);
    }
    captureBarrier.current = undefined;
    // A stream must not be left capturing while the event loop turns.
    if (!barrier?.isLast || barrier.isReleased) backlog.flush();
    barrier?.close();
    if (!work.failure) return recording;
    recording.refCount.release();
    throw work.failure.error;
  }

  /** Whether the driver has instantiated it. */
  get isMade(): boolean {
    return this.#natives !== undefined;
  }

  /** Outside a step of `inOrder`, this has a capture that is held back made first. It throws if that has failed. */
  get natives(): Natives {
    if (!this.#natives) backlog.flush();
    if (!this.#natives) throw this.work.failure?.error;
    return this.#natives;
  }

  #instantiate(): void {
    this.#context.inOrder((cu) => {
      if (this.work.failure) return;
      const definition = this.#graph.handle;
      const nodeCount = Number(outWord((out) => cu.cuGraphGetNodes(definition, null, out)));
      const executable = this.#context.registry.create('cuGraphExecDestroy', (out) =>
        cu.cuGraphInstantiateWithFlags(out, definition, 0),
      );
      this.#natives = { definition, executable, nodeCount };
    });
  }

  #destroy(): void {
    const [context, graph, natives] = [this.#context, this.#graph, this.#natives];
    context.whileCurrent(() => {
      // The driver lets a replay in flight finish first.
      if (natives)
        cleanUp(() => context.registry.release('cuGraphExecDestroy', natives.executable));
      if (graph.handle !== 0n) graph.release(context.direct.cuGraphDestroy.unchecked, graph.handle);
    });
  }
}
