// Questions about a capture. Ask them in a step of `inOrder`, since the capture may be held back.
import type { Backend } from '@warpline/core';
import { copyFromNative } from '@warpline/core/internal';
import type { DriverConnection } from '../driver/connection.ts';
import type { Driver } from '../driver/driver.ts';

// Every captured launch asks, and new buffers would cost more than the call.
const word = (): BigUint64Array => new BigUint64Array(new ArrayBuffer(8));
const [status, graph, dependencies, edges, count] = [word(), word(), word(), word(), word()];
const node = word();
const nodeBytes = new Uint8Array(node.buffer);

function query(cu: Driver, stream: bigint): void {
  // The edges' data must be asked for, or the driver refuses to leave out that of a dependent launch.
  cu.cuStreamGetCaptureInfo_v3(stream, status, null, graph, dependencies, edges, count);
}

/** The `CUgraph` that a stream records into. */
export function graphOf(cu: Driver, stream: bigint): bigint {
  query(cu, stream);
  return graph[0] as bigint;
}

/** The node of the launch that a stream has just recorded. */
export function lastNodeOf(cu: Driver, backend: Backend, stream: bigint): bigint {
  query(cu, stream);
  if (count[0] === 0n) return 0n;
  copyFromNative(backend, dependencies[0] as bigint, nodeBytes);
  return node[0] as bigint;
}

/** Adds the step that gives `launch` its node, unless the driver is too old to tell. */
export function noteLastNode(
  { context, native }: { readonly context: DriverConnection; readonly native: bigint },
  launch: { node: bigint },
): void {
  if (!context.direct.cuStreamGetCaptureInfo_v3.available) return;
  context.inOrder((cu) => {
    launch.node = lastNodeOf(cu, context.backend, native);
  });
}
