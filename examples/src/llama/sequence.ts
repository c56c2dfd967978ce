// A prompt and its continuation. Each step is one replay of a graph, and needs nothing from the host.
import type { DeviceArray, Graph } from '@warpline/cuda';
import type { Config } from './config.ts';
import type { Model } from './model.ts';
import { rotationsOf } from './prefill.ts';
import { type Sampling, type State, scratchOf, step } from './step.ts';
import type { WeightType } from './weights.ts';

export interface Sequence extends Disposable {
  readonly state: State;
  /** Appends a token. */
  readonly graph: Graph;
}

/** Steps between two reads of their tokens. */
const BATCH = 4;

export function checkPrompt(
  { vocabulary, context }: Config,
  prompt: Int32Array,
  count: number,
): void {
  if (prompt.length === 0) throw new Error('The prompt has no tokens.');
  if (prompt.some((token) => token < 0 || token >= vocabulary))
    throw new Error(`The prompt has a token that is not among the model's ${vocabulary}.`);
  if (prompt.length + count > context) {
    const asked = `${prompt.length} tokens of prompt and ${count} new ones`;
    throw new Error(`The model's context has ${context} tokens, too few for ${asked}.`);
  }
}

/** Reads all of the prompt but its last token, which the first step takes. It has room for `count` steps. */
export async function startSequence(
  { gpu, np, config, weights, kernels, prefill }: Model,
  prompt: Int32Array,
  count: number,
  sampling: Sampling,
): Promise<Sequence> {
  checkPrompt(config, prompt, count);
  const { keyHeads, headWidth } = config;
  const length = prompt.length + count;
  const owned: Disposable[] = [];
  const own = <R extends Disposable>(resource: R): R => {
    owned.push(resource);
    return resource;
  };
  const dispose = (): void => {
    for (const each of owned) each[Symbol.dispose]();
  };
  const cache = (): DeviceArray<WeightType> =>
    own(gpu.zeros(weights.embedding.dtype, length * keyHeads * headWidth));
  try {
    const rotations = own(await np.scope(() => rotationsOf(np, config, length)));
    const state: State = {
      tokens: own(gpu.alloc('i32', length)),
      position: own(gpu.from(Int32Array.of(prompt.length - 1))),
      rotations,
      caches: weights.layers.map(() => ({ keys: cache(), values: cache() })),
      ...scratchOf(config, (size) => own(gpu.alloc('f32', size))),
    };
    state.logits.fill(-Infinity);
    await state.tokens.write(prompt);
    await np.scope(async () => {
      const filled = await prefill(prompt.subarray(0, -1), rotations);
      for (const [at, { keys, values }] of filled.entries()) {
        using keyMemory = await keys.memory();
        using valueMemory = await values.memory();
        state.caches[at]?.keys.copyFrom(keyMemory);
        state.caches[at]?.values.copyFrom(valueMemory);
      }
    });
    const graph = own(gpu.capture(() => step(kernels, weights, state, sampling)));
    return { state, graph, [Symbol.dispose]: dispose };
  } catch (error) {
    dispose();
    throw error;
  }
}

/** Yields `count` tokens that follow the prompt. */
export async function* generate(
  model: Model,
  prompt: Int32Array,
  count: number,
  sampling: Sampling,
): AsyncGenerator<number> {
  using sequence = await startSequence(model, prompt, count, sampling);
  const enqueue = async (first: number): Promise<Int32Array> => {
    const length = Math.min(BATCH, count - first);
    if (length <= 0) return new Int32Array();
    for (let each = 0; each < length; each++) sequence.graph.launch();
    return sequence.state.tokens.read({ offset: prompt.length + first, length });
  };
  // The next batch is enqueued before this one is awaited, so the GPU never waits for the host.
  let pending = enqueue(0);
  for (let first = 0; first < count; first += BATCH) {
    const current = pending;
    pending = enqueue(first + BATCH);
    // A reader that stops early never awaits it.
    pending.catch(() => {});
    yield* await current;
  }
}
