import { WarplineError } from '@warpline/core';
import {
  type CleanupEntry,
  cleanUp,
  outWord,
  RefCount,
  runScoped,
  withCaptureLock,
} from '@warpline/core/internal';
import { CUresult, CUstreamCaptureMode } from '@warpline/core/raw';
import type { DriverConnection } from '../driver/connection.ts';
import { Capture, capturing } from './capture.ts';
import type { StreamState } from './stream-state.ts';
import type { Accesses, Usage } from './usage.ts';

/** Captured work that is ready to replay. */
export interface Recording {
  readonly executable: bigint;
  readonly nodeCount: number;
  readonly usages: readonly Usage[];
  readonly accesses: Accesses;
  readonly uploads: Capture['uploads'];
  readonly kernels: ReadonlySet<string>;
  readonly refCount: RefCount;
}

/**
 * If this Worker is terminated during the capture, another thread ends the capture. The driver then
 * writes the graph's handle into `graph`, so that it can be freed.
 */
function beginCapture({ context, native }: StreamState, graph: CleanupEntry): CleanupEntry {
  const { handleSlot } = graph;
  const target = handleSlot ? context.backend.addressOf(handleSlot) : 0n;
  const ending = context.registry.reserve('cuStreamEndCapture', target);
  ending.fill((out) => {
    out[0] = native;
    // In any other mode, an allocation or a free anywhere on this thread would spoil the capture,
    // and no other thread could end it.
    context.cu.cuStreamBeginCapture_v2(native, CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED);
  });
  return ending;
}

function endFailure(context: DriverConnection, status: number): Error {
  if (status !== CUresult.CUDA_ERROR_STREAM_CAPTURE_UNJOINED)
    return context.failure('cuStreamEndCapture', status);
  return new WarplineError(
    'INVALID_STATE',
    'A stream joined the capture and was not joined back. Record an event on it, and have the ' +
      'capturing stream wait for that before the callback returns.',
  );
}

/** Fills `graph` with the `CUgraph` of what `work` enqueues. The capture ends whatever happens. */
function captureInto(
  graph: CleanupEntry,
  stream: StreamState,
  capture: Capture,
  work: () => unknown,
): void {
  const { context } = stream;
  let thrown: { error: unknown } | undefined;
  stream.ordering.prepareForCapture();
  graph.fill((out) => {
    const ending = beginCapture(stream, graph);
    capture.join(stream);
    capturing.current = capture;
    try {
      runScoped('capture', work);
    } catch (error) {
      thrown = { error };
    }
    capturing.current = undefined;
    capture.end();
    cleanUp(() => context.makeCurrent());
    const status = ending.release(context.raw.cuStreamEndCapture.unchecked, stream.native, out);
    if (status !== 0) throw thrown ? thrown.error : endFailure(context, status as number);
  });
  if (thrown) throw thrown.error;
}

function instantiate(context: DriverConnection, graph: bigint, capture: Capture): Recording {
  const nodeCount = Number(outWord((out) => context.cu.cuGraphGetNodes(graph, null, out)));
  const executable = context.registry.create('cuGraphExecDestroy', (out) =>
    context.cu.cuGraphInstantiateWithFlags(out, graph, 0),
  );
  const refCount = new RefCount(() => {
    capture.releaseAll();
    // The driver lets a replay in flight finish first.
    context.registry.release('cuGraphExecDestroy', executable);
  }, context.refCount);
  const { usages, reads, writes, uploads, kernels } = capture;
  const accesses = { reads: [...reads].filter((range) => !writes.has(range)), writes: [...writes] };
  return { executable, nodeCount, usages: [...usages], accesses, uploads, kernels, refCount };
}

/** Records what `work` enqueues on `stream`, for replay in `context`. */
export function record(
  context: DriverConnection,
  stream: StreamState,
  work: () => unknown,
): Recording {
  const capture = new Capture();
  const graph = stream.context.registry.reserve('cuGraphDestroy');
  try {
    withCaptureLock(context.backend, () => captureInto(graph, stream, capture, work));
    return instantiate(context, graph.handle, capture);
  } catch (error) {
    capture.releaseAll();
    throw error;
  } finally {
    if (graph.handle !== 0n) graph.release(context.raw.cuGraphDestroy.unchecked, graph.handle);
  }
}
