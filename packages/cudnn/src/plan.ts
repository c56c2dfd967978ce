import { checkNotDisposed, checkOptions, inspectAs, Resource } from '@warpline/core/library';
import type { DeviceArray, StreamOptions } from '@warpline/cuda';
import { enqueue, type LibraryStream, PlanWorkspace } from '@warpline/cuda/library';
import type { Algorithm } from './algorithm.ts';
import { BindingRules, type Bindings } from './bindings.ts';
import type { OperationGraph, TensorTypes } from './graph/graph.ts';
import type { HandleState } from './handle-state.ts';
import type { Executable, PlanPart } from './planning/executable.ts';
import type { Built } from './planning/planner.ts';

/** Where a plan's algorithm came from. Nothing was tuned or compiled for one from the `cache`. */
export type PlanSource = 'heuristics' | 'tuning' | 'cache' | 'given';

const RUN_OPTIONS = ['stream'];

/** Takes over the executable, even where it throws. It is made out here so that it cannot capture the `Plan`. */
function workspaceOf({ context, refCount }: HandleState, executable: Executable): PlanWorkspace {
  return new PlanWorkspace(context, {
    byteLength: executable.workspaceBytes,
    destroy: () => executable[Symbol.dispose](),
    parent: refCount,
  });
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
  readonly #workspace: PlanWorkspace;
  readonly #rules: BindingRules;
  #addresses: readonly bigint[] = [];

  /** @internal */
  constructor(state: HandleState, graph: OperationGraph<Types>, built: Built, source: PlanSource) {
    const workspace = workspaceOf(state, built.executable);
    super(workspace.refCount);
    this.graph = graph;
    this.algorithm = built.algorithm;
    this.parts = built.executable.parts;
    this.source = source;
    this.workspaceBytes = workspace.byteLength;
    this.#state = state;
    this.#executable = built.executable;
    this.#workspace = workspace;
    this.#rules = new BindingRules(graph as OperationGraph, state.gpu.device.ordinal);
  }

  /** Enqueues the graph, by default on the handle's stream. It allocates no device memory, and can be captured. */
  run(arrays: Bindings<Types>, options?: StreamOptions): void {
    checkNotDisposed(this);
    if (options !== undefined) checkOptions(options, 'options', RUN_OPTIONS);
    this.enqueue(arrays as Bindings<TensorTypes>, this.#state.streams.resolve(options?.stream));
  }

  /** @internal */
  enqueue(bindings: Bindings<TensorTypes>, stream: LibraryStream): void {
    const arrays = this.#rules.resolve(bindings);
    if (arrays.some(({ address }, index) => address !== this.#addresses[index])) this.#bind(arrays);
    const reads: DeviceArray[] = [];
    const writes: DeviceArray[] = [];
    for (const [at, array] of arrays.entries())
      (this.#rules.isOutput[at] ? writes : reads).push(array);
    enqueue({ context: this.#state.context, stream, reads, writes, plan: this.#workspace }, () =>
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
