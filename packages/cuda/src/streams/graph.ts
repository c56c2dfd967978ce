import { WarplineError } from '@warpline/core';
import {
  checkNotDisposed,
  checkOptions,
  cleanUp,
  debug,
  Handle,
  outWord,
  Resource,
  runScoped,
  withFreesPostponed,
} from '@warpline/core/internal';
import { CUresult, CUstreamCaptureMode } from '@warpline/core/raw';
import type { Context } from '../context.ts';
import type { ContextState } from '../context-state.ts';
import { inspectGraph } from '../inspect.ts';
import { Capture, capturing, checkNotCapturing } from './capture.ts';
import { launchAlone } from './fault-finder.ts';
import type { StreamOptions } from './stream.ts';
import { type StreamState, streamsOn } from './stream-state.ts';
import type { Usage } from './usage.ts';

const LAUNCH_OPTIONS = ['stream'];

interface Recording {
  readonly executable: bigint;
  readonly nodeCount: number;
  readonly usages: readonly Usage[];
  readonly kernels: ReadonlySet<string>;
  readonly handle: Handle;
}

/** Records what `work` enqueues and gives the `CUgraph`. The capture ends whatever happens. */
function record(stream: StreamState, capture: Capture, work: () => unknown): bigint {
  const { context } = stream;
  // In any other mode, an allocation or a free anywhere on this thread would spoil the capture.
  context.cu.cuStreamBeginCapture_v2(
    stream.native,
    CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED,
  );
  capture.streams.add(stream);
  capturing.current = capture;
  let thrown: { error: unknown } | undefined;
  try {
    runScoped('capture', work);
  } catch (error) {
    thrown = { error };
  }
  capturing.current = undefined;
  const graph = new BigUint64Array(1);
  cleanUp(() => context.makeCurrent());
  const status = context.raw.cuStreamEndCapture(stream.native, graph);
  if (status === 0 && !thrown) return graph[0] as bigint;
  if (status === 0) context.raw.cuGraphDestroy(graph[0] as bigint);
  if (thrown) throw thrown.error;
  if (status !== CUresult.CUDA_ERROR_STREAM_CAPTURE_UNJOINED) {
    throw context.failure('cuStreamEndCapture', status);
  }
  throw new WarplineError(
    'INVALID_STATE',
    'A stream joined the capture and was not joined back. Record an event on it, and have the ' +
      'capturing stream wait for that before the callback returns.',
  );
}

function instantiate(context: ContextState, graph: bigint, capture: Capture): Recording {
  try {
    const nodeCount = Number(outWord((out) => context.cu.cuGraphGetNodes(graph, null, out)));
    const executable = outWord((out) => context.cu.cuGraphInstantiateWithFlags(out, graph, 0));
    context.estate.add('cuGraphExecDestroy', executable);
    const handle = new Handle(() => {
      capture.releaseAll();
      // The driver lets a replay in flight finish first.
      context.cu.cuGraphExecDestroy(context.estate.remove(executable));
    }, context.handle);
    return { executable, nodeCount, usages: [...capture.usages], kernels: capture.kernels, handle };
  } finally {
    cleanUp(() => context.cu.cuGraphDestroy(graph));
  }
}

/** Recorded work that is replayed with one call. It keeps alive all that the work uses. */
export class Graph extends Resource {
  /** The context that captured it. */
  readonly context: Context;
  /** How many launches, copies and fills it holds. */
  readonly nodeCount: number;
  readonly #recording: Recording;

  private constructor(context: Context, recording: Recording) {
    super(recording.handle);
    this.context = context;
    this.nodeCount = recording.nodeCount;
    this.#recording = recording;
  }

  /** @internal `joining` are the streams that may take part. */
  static capture(
    context: Context,
    stream: StreamState,
    work: () => unknown,
    joining = streamsOn(context.device.ordinal),
  ): Graph {
    checkNotCapturing('Another capture');
    // Parts of a copy that are enqueued later must not land in the graph.
    for (const each of joining) each.enqueueTransfers();
    return withFreesPostponed(() => {
      const capture = new Capture();
      try {
        return new Graph(
          context,
          instantiate(context.state, record(stream, capture, work), capture),
        );
      } catch (error) {
        capture.releaseAll();
        throw error;
      }
    });
  }

  /** Enqueues one replay, with the same arrays and scalars as were recorded. */
  launch(options?: StreamOptions): void {
    checkNotDisposed(this);
    checkNotCapturing('Launching a graph');
    if (options !== undefined) checkOptions(options, 'options', LAUNCH_OPTIONS);
    const stream = this.context.resolveStream(options?.stream);
    const { usages, executable, kernels } = this.#recording;
    for (const usage of usages) stream.use(usage);
    const replay = (): void => stream.context.cu.cuGraphLaunch(executable, stream.native);
    if (debug.faults)
      launchAlone(stream, `a graph (its kernels: ${[...kernels].join(', ')})`, replay);
    else replay();
  }
}

inspectGraph(Graph);
