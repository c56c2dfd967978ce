import {
  checkNotDisposed,
  checkOptions,
  inspectAs,
  RefCount,
  Resource,
} from '@warpline/core/internal';
import type { DeviceArray, StreamOptions } from '@warpline/cuda';
import {
  type ContextState,
  type MemoryRange,
  placeOf,
  type StreamState,
  Usage,
} from '@warpline/cuda/internal';
import type { Algorithm } from './algorithm.ts';
import { BindingRules, type Bindings } from './bindings.ts';
import type { OperationGraph, TensorTypes } from './graph/graph.ts';
import type { HandleState } from './handle-state.ts';
import type { Executable, PlanPart } from './planning/executable.ts';
import type { Built } from './planning/planner.ts';

/** Where a plan's algorithm came from. Nothing was tuned or compiled for one from the `cache`. */
export type PlanSource = 'heuristics' | 'tuning' | 'cache' | 'given';

const RUN_OPTIONS = ['stream'];

type Workspace = ReturnType<ContextState['allocator']['allocate']>;

/** On the side stream, so that the first run waits for none of the user's work. */
function allocateWorkspace({ allocator, sideStream }: ContextState, byteLength: number): Workspace {
  const workspace = allocator.allocate(byteLength, sideStream);
  try {
    sideStream.ordering.noteReady(workspace.usage);
    workspace.usage.isExclusive = true;
    return workspace;
  } catch (error) {
    workspace.usage.refCount.release();
    throw error;
  }
}

/** Takes over the executable, even where it throws. */
function acquire(
  state: HandleState,
  executable: Executable,
): { usage: Usage; workspace: Workspace } {
  const { context } = state;
  let workspace: Workspace;
  try {
    workspace = allocateWorkspace(context, executable.workspaceBytes);
  } catch (error) {
    state.discard(executable);
    throw error;
  }
  const release = (): void => {
    workspace.usage.refCount.release();
    state.discard(executable, usage.activeStreams());
  };
  const usage: Usage = new Usage(new RefCount(release, state.refCount));
  return { usage, workspace };
}

/** A graph that is ready to run, with a workspace of its own. It outlives the handle that made it. */
export class Plan<Types extends TensorTypes = TensorTypes> extends Resource {
  /** What it computes. */
  readonly graph: OperationGraph<Types>;
  /** How. It includes cuDNN's compiled code; generated kernels are in the disk cache. */
  readonly algorithm: Algorithm;
  /** What runs where, in the order in which it runs. */
  readonly parts: readonly PlanPart[];
  /** Where the algorithm came from. */
  readonly source: PlanSource;
  /** The device memory that it holds. */
  readonly workspaceBytes: number;
  readonly #state: HandleState;
  readonly #executable: Executable;
  readonly #usage: Usage;
  readonly #workspace: Workspace;
  readonly #rules: BindingRules;
  /** The workspace, if it has any. Runs take turns at it. */
  readonly #scratch: readonly MemoryRange[];
  #addresses: readonly bigint[] = [];

  /** @internal */
  constructor(state: HandleState, graph: OperationGraph<Types>, built: Built, source: PlanSource) {
    const { usage, workspace } = acquire(state, built.executable);
    super(usage.refCount);
    this.graph = graph;
    this.algorithm = built.algorithm;
    this.parts = built.executable.parts;
    this.source = source;
    this.workspaceBytes = workspace.byteLength;
    this.#state = state;
    this.#executable = built.executable;
    this.#usage = usage;
    this.#workspace = workspace;
    this.#scratch = workspace.byteLength > 0 ? [workspace.usage.wholeRange()] : [];
    this.#rules = new BindingRules(graph as OperationGraph, state.gpu.device.ordinal);
  }

  /** Enqueues the graph, by default on the handle's stream. It allocates no device memory, and can be captured. */
  run(arrays: Bindings<Types>, options?: StreamOptions): void {
    checkNotDisposed(this);
    if (options !== undefined) checkOptions(options, 'options', RUN_OPTIONS);
    this.enqueue(arrays as Bindings<TensorTypes>, this.#state.streams.resolve(options?.stream));
  }

  /** @internal */
  enqueue(bindings: Bindings<TensorTypes>, stream: StreamState): void {
    const arrays = this.#rules.resolve(bindings);
    if (arrays.some(({ address }, index) => address !== this.#addresses[index])) this.#bind(arrays);
    const reads: MemoryRange[] = [];
    const writes = [...this.#scratch];
    for (const [at, array] of arrays.entries())
      (this.#rules.isOutput[at] ? writes : reads).push(placeOf(array));
    stream.ordering.keepAlive(this.#usage);
    stream.enqueue({ reads, writes }, () =>
      this.#executable.enqueue(stream, this.#state.runningOn(stream)),
    );
  }

  #bind(arrays: readonly DeviceArray[]): void {
    this.#rules.checkAddresses(arrays, this.#executable);
    const addresses = arrays.map(({ address }) => address);
    const { names } = this.#rules;
    this.#addresses = [];
    this.#executable.bind(
      (name) => addresses[names.indexOf(name)] as bigint,
      this.#workspace.address,
    );
    this.#addresses = addresses;
  }
}

inspectAs(Plan, ({ graph, algorithm, source, workspaceBytes }) => ({
  operations: graph.operations,
  algorithm: `${algorithm}`,
  source,
  workspaceBytes,
}));
