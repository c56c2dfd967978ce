import { ArgumentError } from '@warpline/core';
import {
  checkBoolean,
  checkNotDisposed,
  checkOptions,
  describe,
  inspectAs,
  RefCount,
} from '@warpline/core/library';
import type { Context, StreamOptions } from '@warpline/cuda';
import { awaitCopies, checkNotCapturing, openHandle, waitForUsers } from '@warpline/cuda/library';
import { Algorithm } from './algorithm.ts';
import type { Platform } from './algorithm-data.ts';
import { BindingRules, type Bindings, HeldArrays } from './bindings.ts';
import { checkGraph, type OperationGraph, type TensorTypes, type ValuesOf } from './graph/graph.ts';
import type { Value } from './graph/value.ts';
import { HandleState } from './handle-state.ts';
import { Immediate } from './immediate.ts';
import { Plan, type PlanSource } from './plan.ts';
import { type AlgorithmOptions, checkLimits, LIMIT_OPTIONS } from './planning/limits.ts';
import { type Built, type Method, Planner } from './planning/planner.ts';
import { checkPlatform, decodeAlgorithm } from './saved-algorithm.ts';
import { type ComputeOptions, SingleOperations } from './single-operations.ts';
import type { Tensor } from './tensor.ts';
import type { TensorDType } from './tensor-descriptor.ts';
import { type PerformanceRecord, type TuningProgress, timeAlgorithms } from './timing.ts';

/** Options of {@link Cudnn.algorithms}. */
export interface SearchOptions extends AlgorithmOptions {
  /** Ends the work at the next step, rejecting with the signal's reason. */
  readonly signal?: AbortSignal | undefined;
}

/** Options of {@link Cudnn.plan}. */
export interface PlanOptions extends SearchOptions {
  /**
   * The algorithm to use. By default, and in place of one that cuDNN is not known to get right, it
   * is the first of cuDNN's suggestions that builds.
   */
  readonly algorithm?: Algorithm | undefined;
  /** Whether the disk cache is read and written. By default it is. */
  readonly cache?: boolean | undefined;
}

/** Options of {@link Cudnn.benchmark}. */
export interface BenchmarkOptions extends SearchOptions {
  /** The algorithms to time. By default all of `algorithms(graph)`. */
  readonly algorithms?: readonly Algorithm[] | undefined;
  /** Called after each algorithm. */
  readonly onProgress?: ((progress: TuningProgress) => void) | undefined;
}

/** Options of {@link Cudnn.tune}. */
export interface TuneOptions
  extends Omit<BenchmarkOptions, 'algorithms'>,
    Pick<PlanOptions, 'cache'> {}

/** Takes over the first hold on the state. It is made out here so that it cannot capture the `Cudnn`. */
function owning(state: HandleState, immediate: Immediate): RefCount {
  return new RefCount(() => {
    immediate.clear();
    state.refCount.release();
  });
}

/** A cuDNN handle, bound to a context and a stream. It makes plans, and runs single operations. */
export class Cudnn extends SingleOperations {
  readonly #state: HandleState;
  readonly #immediate: Immediate;

  /** @internal */
  constructor(state: HandleState) {
    const immediate = new Immediate(state);
    super(state, owning(state, immediate));
    this.#state = state;
    this.#immediate = immediate;
  }

  /** The versions of cuDNN and the driver, and the GPU. */
  get platform(): Platform {
    return this.#state.platform;
  }

  /** The `cudnnHandle_t`. Reading it makes the context current and sets the stream: read it anew for each raw call. */
  get handle(): bigint {
    checkNotDisposed(this);
    const stream = this.#state.streams.resolve();
    this.#state.context.enter();
    return this.#state.runningOn(stream);
  }

  /** Builds a plan, off this thread. What cuDNN is not known to get right runs on generated kernels. */
  plan<Types extends TensorTypes>(
    graph: OperationGraph<Types>,
    options: PlanOptions = {},
  ): Promise<Plan<Types>> {
    return this.#planning('plan', graph, options, ['algorithm', 'cache'], async (planner) => {
      const { algorithm } = options;
      const built = algorithm === undefined ? undefined : await planner.build(algorithm);
      if (!built) return this.#cached(planner, 'heuristics', () => planner.buildFirst());
      if (planner.fits(built)) return this.#adopt(planner, built, 'given');
      this.#state.discard(built.executable);
      const received = `${algorithm}, which needs ${built.executable.workspaceBytes} bytes`;
      throw new ArgumentError('algorithm', 'within workspaceLimitBytes', received);
    });
  }

  /** The candidates for a graph, the most promising first. Their workspaces are not known yet. */
  algorithms<Types extends TensorTypes>(
    graph: OperationGraph<Types>,
    options: Omit<SearchOptions, 'workspaceLimitBytes'> = {},
  ): Promise<Algorithm[]> {
    return this.#planning('algorithms', graph, options, [], (planner) => {
      checkOptions(options, 'options', ['tf32', 'deterministic', 'signal']);
      return planner.candidates();
    });
  }

  /** Times algorithms on real arrays, the fastest first. The outputs are overwritten many times. */
  benchmark<Types extends TensorTypes>(
    graph: OperationGraph<Types>,
    arrays: Bindings<NoInfer<Types>>,
    options: BenchmarkOptions = {},
  ): Promise<PerformanceRecord[]> {
    return this.#planning(
      'benchmark',
      graph,
      options,
      ['algorithms', 'onProgress'],
      async (planner) => {
        using held = this.#hold(planner, arrays);
        return await this.#time(planner, held, options);
      },
    );
  }

  /** The plan of the fastest algorithm. It goes into the disk cache, and then is not tuned again. */
  tune<Types extends TensorTypes>(
    graph: OperationGraph<Types>,
    arrays: Bindings<NoInfer<Types>>,
    options: TuneOptions = {},
  ): Promise<Plan<Types>> {
    return this.#planning('tune', graph, options, ['cache', 'onProgress'], async (planner) => {
      using held = this.#hold(planner, arrays);
      const own = { ...options };
      return await this.#cached<Types>(planner, 'tuning', () => this.#fastest(planner, held, own));
    });
  }

  /**
   * The algorithm that `Algorithm.save` wrote. Throws the reason where the bytes are damaged, or are
   * for another cuDNN, GPU or driver. They hold code that the GPU will run: take only trusted ones.
   */
  restoreAlgorithm(saved: Uint8Array): Algorithm {
    const algorithm = new Algorithm(...decodeAlgorithm(saved));
    checkPlatform(algorithm.platform, this.platform);
    return algorithm;
  }

  /** Defines a graph with one result, plans it unless that was done recently, and enqueues it. */
  override async compute<Inputs extends Record<string, Tensor>, T extends TensorDType>(
    inputs: Inputs,
    define: (values: ValuesOf<Inputs>) => Value<T>,
    options: ComputeOptions<NoInfer<T>> = {},
  ): Promise<Tensor<T>> {
    checkNotDisposed(this);
    const untyped = define as (values: Record<string, Value>) => Value;
    const plan = (graph: OperationGraph, limits: AlgorithmOptions): Promise<Plan> =>
      this.#planning('plan', graph, limits, [], async (planner) =>
        planner.hasForms
          ? this.#cached(planner, 'heuristics', () => planner.buildFirst())
          : this.#adopt(planner, await planner.buildFirst(), 'heuristics'),
      );
    return this.#immediate.compute(inputs, untyped, options, plan) as Promise<Tensor<T>>;
  }

  /** Runs `work` with the native handles held, so that disposal meanwhile is safe. */
  async #planning<R>(
    step: string,
    graph: object,
    options: SearchOptions & Pick<PlanOptions, 'cache'>,
    ownOptions: readonly string[],
    work: (planner: Planner) => Promise<R>,
  ): Promise<R> {
    checkNotDisposed(this);
    checkNotCapturing('Planning');
    checkOptions(options, 'options', [...LIMIT_OPTIONS, 'signal', ...ownOptions]);
    const { signal, cache = true } = options;
    const settings = { signal, cache: checkBoolean(cache, 'cache') };
    const planner = new Planner(this.#state, checkGraph(graph), checkLimits(options), settings);
    const state = this.#state;
    state.checkDevice();
    using _step = state.context.startStep(`${step} ${planner.graph.operations}`);
    state.refCount.retain();
    let result: R | undefined;
    try {
      result = await work(planner);
      state.checkDevice();
      return result;
    } catch (error) {
      if (result instanceof Plan) result.dispose();
      throw error;
    } finally {
      state.refCount.release();
    }
  }

  async #cached<Types extends TensorTypes>(
    planner: Planner,
    method: Method,
    choose: () => Promise<Built & { isProvisional?: boolean }>,
  ): Promise<Plan<Types>> {
    const recalled = await planner.recall(method);
    if (recalled) return this.#adopt(planner, recalled, 'cache');
    const built = await choose();
    // A winner among those that happened to fit in memory is not the winner for good.
    if (!built.isProvisional) await planner.remember(method, built.algorithm);
    return this.#adopt(planner, built, method);
  }

  async #fastest(
    planner: Planner,
    held: HeldArrays,
    options: TuneOptions,
  ): Promise<Built & { isProvisional: boolean }> {
    const algorithms = await planner.candidates();
    const records = await this.#time(planner, held, { ...options, algorithms });
    const isProvisional = records.some(({ status }) => status === 'outOfMemory');
    const ranked = records.flatMap(({ status, algorithm }) =>
      status === 'success' ? algorithm : [],
    );
    const best =
      ranked.length > 0 ? await planner.build(planner.combine(algorithms, ranked)) : undefined;
    if (best && planner.fits(best)) return { ...best, isProvisional };
    if (best) this.#state.discard(best.executable);
    return { ...(await planner.buildFirst()), isProvisional };
  }

  #adopt<Types extends TensorTypes>(
    { graph }: Planner,
    built: Built,
    source: PlanSource,
  ): Plan<Types> {
    return new Plan(this.#state, graph as OperationGraph<Types>, built, source);
  }

  #hold({ graph }: Planner, arrays: object): HeldArrays {
    const rules = new BindingRules(graph, this.context.device.ordinal);
    const resolved = rules.resolve(arrays as Bindings<TensorTypes>);
    rules.checkAddresses(resolved);
    return new HeldArrays(resolved.map((array, index) => [rules.names[index] as string, array]));
  }

  async #time(
    planner: Planner,
    held: HeldArrays,
    options: BenchmarkOptions,
  ): Promise<PerformanceRecord[]> {
    const { algorithms, signal, onProgress } = options;
    if (onProgress !== undefined && typeof onProgress !== 'function') {
      throw new ArgumentError('onProgress', 'a function', describe(onProgress));
    }
    if (algorithms !== undefined && !Array.isArray(algorithms)) {
      throw new ArgumentError('algorithms', 'an array', describe(algorithms));
    }
    for (const algorithm of algorithms ?? []) planner.check(algorithm, 'Each of algorithms');
    const given = algorithms && [...algorithms];
    await awaitCopies(held.arrays, signal);
    using gpu = this.#state.context.open();
    using stream = gpu.createStream();
    // Other work of the streams that use the arrays would disturb the timings, so they begin after it.
    waitForUsers(stream, held.arrays);
    const job = {
      state: this.#state,
      gpu,
      planner,
      held,
      stream,
      signal,
      onProgress,
    };
    try {
      return await timeAlgorithms(job, given ?? (await planner.candidates()));
    } finally {
      // After an abort, nothing may still be writing to the outputs.
      await stream.synchronize();
    }
  }
}

inspectAs(Cudnn, ({ platform, context }) => ({
  version: platform.cudnnVersion,
  device: context.device.ordinal,
}));

/** Makes a handle, off this thread. With no `stream` it follows the context's current one. */
export function createCudnn(context: Context, options: StreamOptions = {}): Promise<Cudnn> {
  const create = async (): Promise<Cudnn> => new Cudnn(await HandleState.create(context));
  return openHandle(context, options, { name: 'cuDNN', create });
}
