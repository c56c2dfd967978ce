// Conditional nodes. A body is captured on a stream of its own, into a graph that its node owns. What
// the node must wait for is known only after that, so it is made with no edges and linked last.
import { ArgumentError, type Memory, WarplineError } from '@warpline/core';
import {
  cleanUp,
  copyFromNative,
  cStruct,
  describe,
  outWord,
  runScoped,
} from '@warpline/core/internal';
import {
  CUgraphConditionalNodeType,
  CUgraphNodeParamsLayout,
  CUgraphNodeType,
  CUstreamUpdateCaptureDependencies_flags,
} from '@warpline/core/raw';
import type { DriverConnection } from '../driver/connection.ts';
import type { Driver } from '../driver/driver.ts';
import { requireDriver } from '../driver/requirements.ts';
import type { DeviceArray } from '../memory/device-array.ts';
import { checkDeviceArray, checkOnDevice } from '../memory/operands.ts';
import { Capture, capturing } from '../streams/capture.ts';
import type { KeepingContext } from '../streams/loading.ts';
import { beginCapture } from '../streams/recording.ts';
import type { CreateStreamOptions, Stream } from '../streams/stream.ts';
import type { StreamState } from '../streams/stream-state.ts';
import { graphOf, lastNodeOf } from './capture-info.ts';
import { accessesOf } from './captured-work.ts';
import type { Scope } from './position.ts';
import { conditionalSetter } from './set-conditional.ts';

/** A device array of one element, which a replay reads when it gets to a conditional. */
export type Condition = Memory<'bool' | 'u8' | 'i32' | 'u32'>;

/** What a conditional needs of its `Context`. */
interface CapturingContext {
  readonly state: KeepingContext;
  createStream(options: CreateStreamOptions): Stream;
  withStream<R>(stream: Stream, work: () => R): R;
}

const KINDS = {
  ifThen: { type: CUgraphConditionalNodeType.CU_GRAPH_COND_TYPE_IF, since: 12030 },
  ifElse: { type: CUgraphConditionalNodeType.CU_GRAPH_COND_TYPE_IF, since: 12080 },
  whileLoop: { type: CUgraphConditionalNodeType.CU_GRAPH_COND_TYPE_WHILE, since: 12030 },
  switch: { type: CUgraphConditionalNodeType.CU_GRAPH_COND_TYPE_SWITCH, since: 12080 },
};
type Kind = keyof typeof KINDS;

function checkCondition(value: unknown, name: string, ordinal: number): DeviceArray {
  const array = checkDeviceArray(value, name, ['bool', 'u8', 'i32', 'u32']);
  checkOnDevice(array, name, ordinal);
  if (array.length !== 1)
    throw new ArgumentError(name, 'an array, or a view, of one element', describe(array));
  return array;
}

function checkBodies(bodies: unknown, kind: Kind): void {
  if (!Array.isArray(bodies) || bodies.length === 0)
    throw new ArgumentError('bodies', 'an array of one function or more', describe(bodies));
  for (const body of bodies) {
    if (typeof body !== 'function')
      throw new ArgumentError(`Each body of ${kind}`, 'a function', describe(body));
  }
}

/** A conditional node, the `CUgraph` that it lies in, and that of each of its bodies. */
interface Node {
  readonly graph: bigint;
  readonly handle: bigint;
  readonly native: BigUint64Array;
  readonly bodyGraphs: BigUint64Array;
}

/** Adds a node with no edges and empty bodies to the graph that `stream` records into. */
function addNode(
  context: DriverConnection,
  cu: Driver,
  stream: bigint,
  kind: Kind,
  bodyCount: number,
): Node {
  const graph = graphOf(cu, stream);
  const handle = outWord((out) =>
    cu.cuGraphConditionalHandleCreate(out, graph, context.native, 0, 0),
  );
  const parameters = cStruct(CUgraphNodeParamsLayout, {
    type: CUgraphNodeType.CU_GRAPH_NODE_TYPE_CONDITIONAL,
    'conditional.handle': handle,
    'conditional.type': KINDS[kind].type,
    'conditional.size': bodyCount,
    'conditional.ctx': context.native,
  });
  const native = new BigUint64Array(1);
  cu.cuGraphAddNode_v2(native, graph, null, null, 0, parameters);
  const [offset] = CUgraphNodeParamsLayout.fields['conditional.phGraph_out'];
  const list = new DataView(parameters.buffer).getBigUint64(offset, true);
  const bytes = copyFromNative(context.backend, list, new Uint8Array(8 * bodyCount));
  return { graph, handle, native, bodyGraphs: new BigUint64Array(bytes.buffer) };
}

/** Records what `work` enqueues on `stream` into `graph`. The capture ends whatever happens. */
function captureBody(
  stream: StreamState,
  graph: () => bigint,
  body: Capture,
  work: () => void,
): void {
  const { context, native } = stream;
  const enclosing = capturing.current;
  const end = beginCapture(stream, 0n, (cu, mode) =>
    cu.cuStreamBeginCaptureToGraph(native, graph(), null, null, 0, mode),
  );
  body.join(stream);
  capturing.current = body;
  try {
    work();
  } finally {
    // The driver may destroy the graph of a capture that ends unjoined, and this one is the node's.
    for (const other of body.streams.keys()) cleanUp(() => stream.waitFor(other as StreamState));
    capturing.current = enclosing;
    body.end();
    context.inOrder(() => {
      const error = end(0n);
      if (error) body.work.fail(error);
    });
  }
}

/** Records a loop's body. An array of `from` gets its contents once for a replay, not at each pass. */
function recordLoopBody({ work, uploads }: Capture, body: () => unknown): void {
  const firstUpload = uploads.length;
  const uses = work.usesOf(() => void runScoped('whileLoop', body));
  const uploaded = new Set(uploads.slice(firstUpload).map(({ usage }) => usage));
  if (!uses.some(({ range, isWrite }) => isWrite && uploaded.has(range.usage))) return;
  throw new WarplineError(
    'INVALID_STATE',
    "A loop's body writes an array that it makes with from(), which later passes would not find " +
      'new. Write to a clone() of that array, or make it before the loop.',
  );
}

function record(
  owner: CapturingContext,
  capture: Capture,
  stream: StreamState,
  kind: Kind,
  condition: DeviceArray,
  bodies: readonly (() => unknown)[],
): void {
  const context = owner.state;
  const setOn = conditionalSetter(context, condition);
  let added: Node | undefined;
  context.inOrder((cu) => {
    added = addNode(context, cu, stream.native, kind, bodies.length);
  });
  const node = (): Node => {
    if (!added) throw capture.work.failure?.error;
    return added;
  };
  const reading = { reads: [condition.place], writes: [] };
  const scopes = bodies.map((): Scope => ({}));

  using bodyStream = owner.createStream({ ordered: stream.ordering.timeline.isOrdered });
  const inner = bodyStream.state;
  const uses = capture.work.usesOf(() => {
    for (const [index, body] of bodies.entries()) {
      const nested = new Capture(capture, scopes[index]);
      captureBody(
        inner,
        () => node().bodyGraphs[index] as bigint,
        nested,
        () =>
          owner.withStream(bodyStream, () => {
            if (kind !== 'whileLoop') return void runScoped(kind, body);
            recordLoopBody(nested, body);
            inner.enqueue(reading, () =>
              context.workInOrder((cu) => setOn(cu, node().handle, inner.native), [inner.native]),
            );
          }),
      );
    }
  });

  // The bodies have added their own uses. To the streams around it, the node is one piece of work.
  const accesses = accessesOf(uses);
  stream.ordering.orderAll(accesses);
  const link = (cu: Driver): void => {
    const { graph, handle, native } = node();
    // The setter has all of the stream's waits as its edges, so the node needs only the one from it.
    setOn(cu, handle, stream.native);
    const setter = BigUint64Array.of(lastNodeOf(cu, context.backend, stream.native));
    const { CU_STREAM_SET_CAPTURE_DEPENDENCIES: set } = CUstreamUpdateCaptureDependencies_flags;
    cu.cuGraphAddDependencies_v2(graph, setter, native, null, 1);
    cu.cuStreamUpdateCaptureDependencies_v2(stream.native, native, null, 1, set);
  };
  stream.enqueue(reading, () => context.workInOrder(link, [stream.native]));
  capture.work.withoutUses(() => stream.ordering.noteAll(accesses));
  const position = capture.positionOf(stream.ordering.currentTimeline);
  for (const scope of scopes) scope.node = position;
}

/** Records a conditional node on `stream`, after a kernel that reads its condition. */
export function recordConditional(
  owner: CapturingContext,
  stream: StreamState,
  kind: Kind,
  condition: Condition,
  bodies: readonly (() => unknown)[],
): void {
  requireDriver(owner.state, KINDS[kind].since, `${kind}()`);
  const capture = capturing.current;
  if (!capture) {
    const problem = `${kind}() records a node of a graph, and is possible only inside capture()`;
    throw new WarplineError('INVALID_STATE', problem);
  }
  const name = kind === 'switch' ? 'index' : 'condition';
  const array = checkCondition(condition, name, owner.state.device.ordinal);
  checkBodies(bodies, kind);
  capture.work.hasConditionals = true;
  try {
    record(owner, capture, stream, kind, array, bodies);
  } catch (error) {
    capture.work.fail(error);
    throw error;
  }
}
