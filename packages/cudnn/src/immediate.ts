import { ArgumentError } from '@warpline/core';
import { checkObject, checkOptions, describe, sameShape, showShape } from '@warpline/core/library';
import { checkNotCapturing, withReservedOutputs } from '@warpline/cuda/library';
import { BindingRules, type Bindings } from './bindings.ts';
import { DeferredCall } from './deferred-call.ts';
import { defineGraph, type OperationGraph, type TensorTypes } from './graph/graph.ts';
import { Value } from './graph/value.ts';
import type { HandleState } from './handle-state.ts';
import type { Plan } from './plan.ts';
import { checkLimits, type Limits } from './planning/limits.ts';
import { COMPUTE_OPTIONS, type ComputeOptions } from './single-operations.ts';
import { Tensor } from './tensor.ts';

const MOST_PLANS = 64;
/** The output's name. An input that has it is refused. */
const RESULT = 'out';

interface Entry {
  readonly plan: Promise<Plan>;
  /** The plan, once it is made. */
  ready?: Plan;
  /** The calls that wait for it, and the list itself while it is in it. */
  holders: number;
}

function release(entry: Entry): void {
  if (--entry.holders === 0) entry.ready?.dispose();
}

function checkTensor(value: unknown, argument: string): Tensor {
  if (value instanceof Tensor) return value;
  throw new ArgumentError(argument, 'a Tensor, as tensor(array, shape) gives', describe(value));
}

function storedIn(out: Tensor | undefined, result: Value): Value {
  if (!(result instanceof Value)) {
    throw new ArgumentError(
      'The result of the definition',
      "one of the graph's values",
      describe(result),
    );
  }
  if (out === undefined) return result;
  const { dtype, shape, descriptor } = checkTensor(out, 'out');
  if (dtype !== result.dtype || !sameShape(shape, result.shape)) {
    throw new ArgumentError(
      'out',
      `${result.dtype}${showShape(result.shape)}`,
      `${dtype}${showShape(shape)}`,
    );
  }
  return new Value(descriptor, 'stored' in result.source ? result.source : { stored: result });
}

/** Runs graphs as they are defined, and keeps the plans that were used last, while memory allows. */
export class Immediate {
  readonly #state: HandleState;
  readonly #recent = new Map<string, Entry>();
  readonly #stopReclaiming: () => void;

  constructor(state: HandleState) {
    this.#state = state;
    this.#stopReclaiming = state.context.onMemoryShortage(() => this.#evictIdle());
  }

  #evictIdle(): void {
    for (const [key, { holders }] of this.#recent) if (holders === 1) this.#evict(key);
  }

  async compute(
    inputs: Record<string, Tensor>,
    define: (values: Record<string, Value>) => Value,
    options: ComputeOptions,
    makePlan: (graph: OperationGraph, limits: Limits) => Promise<Plan>,
  ): Promise<Tensor> {
    checkNotCapturing('A one-line operation, unlike Plan.run,');
    checkObject(inputs, 'inputs');
    checkOptions(options, 'options', COMPUTE_OPTIONS);
    const { out: given } = options;
    const described = Object.entries(inputs).map(([name, input]) => [
      name,
      checkTensor(input, name).descriptor,
    ]);
    const graph: OperationGraph = defineGraph(Object.fromEntries(described), (values) => ({
      [RESULT]: storedIn(given, define(values)),
    }));
    if (!given && graph.dataflow.accumulates) {
      throw new ArgumentError('out', 'given where beta is not 0', 'undefined');
    }
    const limits = checkLimits(options);
    const stream = this.#state.streams.resolve(options.stream);
    const { gpu } = this.#state;
    const rules = new BindingRules(graph, gpu.device.ordinal, given ? [] : [RESULT]);
    const arrays = rules.resolve({ ...inputs, ...(given && { [RESULT]: given }) });
    rules.checkAddresses(arrays);
    const uses = rules.usesOf(arrays);
    // A key does not tell a composite operation from its steps, which may round otherwise.
    const names = graph.dataflow.values.map(({ meaning }) => meaning?.name);
    const entry = this.#hold(JSON.stringify([graph.key, names, limits]), () =>
      makePlan(graph, limits),
    );
    const enqueue = (plan: Plan, bindings: Bindings<TensorTypes>): Tensor => {
      const descriptor = graph.tensors[RESULT] as Tensor['descriptor'];
      const out =
        given ?? new Tensor(descriptor, stream.alloc(gpu, descriptor.dtype, descriptor.length));
      try {
        withReservedOutputs(() => plan.enqueue({ [RESULT]: out, ...bindings }, stream));
        return out;
      } catch (error) {
        if (!given) out.dispose();
        throw error;
      }
    };
    try {
      if (entry.ready && !DeferredCall.blocks(uses)) return enqueue(entry.ready, inputs);
      using call = new DeferredCall(gpu, stream, uses);
      const plan = await entry.plan;
      await call.turn;
      return enqueue(plan, call.bindings);
    } finally {
      release(entry);
    }
  }

  clear(): void {
    this.#stopReclaiming();
    for (const key of [...this.#recent.keys()]) this.#evict(key);
  }

  #hold(key: string, makePlan: () => Promise<Plan>): Entry {
    let entry = this.#recent.get(key);
    if (!entry) {
      const created: Entry = { plan: makePlan(), holders: 1 };
      created.plan.then(
        (plan) => {
          created.ready = plan;
          if (created.holders === 0) plan.dispose();
        },
        // A failure need not last: memory may be freed, for one.
        () => this.#recent.get(key) === created && this.#evict(key),
      );
      entry = created;
    }
    entry.holders++;
    this.#recent.delete(key);
    this.#recent.set(key, entry);
    if (this.#recent.size > MOST_PLANS) this.#evict(this.#recent.keys().next().value as string);
    return entry;
  }

  #evict(key: string): void {
    release(this.#recent.get(key) as Entry);
    this.#recent.delete(key);
  }
}
