// One step of decoding: five kernels a layer, and three more. All its state is on the device.
import type { NDArray } from '@warpline/array';
import type { Context, DeviceArray, Dimensions } from '@warpline/cuda';
import type { BuiltKernel } from '@warpline/kernel';
import type { Config } from './config.ts';
import { attention, SPLITS } from './kernels/attention.ts';
import { down, gateUp, head, output, queryKeyValue } from './kernels/products.ts';
import { embed, paddedLength, sample } from './kernels/tokens.ts';
import type { Weights, WeightType } from './weights.ts';

export interface Sampling {
  /** 0 takes the likeliest token. */
  readonly temperature: number;
  /** Tokens are drawn from the fewest that together have this probability. */
  readonly topP: number;
  readonly seed: number;
}

/** The arrays through which a step's kernels pass values. The padding of `logits` must hold -Infinity. */
export function scratchOf<Floats>(config: Config, floats: (length: number) => Floats) {
  const { width, hiddenWidth, heads, headWidth, vocabulary } = config;
  return {
    x: floats(width),
    query: floats(heads * headWidth),
    attended: {
      sums: floats(SPLITS * heads * headWidth),
      tops: floats(SPLITS * heads),
      totals: floats(SPLITS * heads),
    },
    hidden: floats(hiddenWidth),
    logits: floats(paddedLength(vocabulary)),
  };
}

/** What a sequence keeps on the device. */
export interface State extends ReturnType<typeof scratchOf<DeviceArray<'f32'>>> {
  readonly tokens: DeviceArray<'i32'>;
  /** Of the latest token, which is not yet in the caches. */
  readonly position: DeviceArray<'i32'>;
  /** A cosine and a sine for each position and pair of a head's elements. */
  readonly rotations: NDArray<'f32'>;
  /** For each layer, by position, head and element. */
  readonly caches: readonly Record<'keys' | 'values', DeviceArray<WeightType>>[];
}

export type Kernels = Awaited<ReturnType<typeof buildKernels>>;

/** Gives a function that launches each kernel. */
export async function buildKernels(gpu: Context, config: Config, dtype: WeightType) {
  // From Hopper on, a kernel can start, and load its weights, before the one in front has ended.
  const canOverlap = gpu.device.computeCapability.major >= 9;
  async function build<Args extends readonly unknown[]>(
    definition: { kernel: { build(gpu: Context): Promise<BuiltKernel<Args>> }; grid: Dimensions },
    programmaticStreamSerialization = canOverlap,
  ) {
    const kernel = await definition.kernel.build(gpu);
    const launch = { grid: definition.grid, programmaticStreamSerialization };
    return (...args: Args) => kernel.launch(launch, ...args);
  }
  return Promise.all([
    build(embed(config, dtype), false),
    build(queryKeyValue(config, dtype)),
    build(attention(config, dtype)),
    build(output(config, dtype)),
    build(gateUp(config, dtype)),
    build(down(config, dtype)),
    build(head(config, dtype)),
    build(sample(config)),
  ]);
}

/** Enqueues the work that reads the latest token and appends the next. */
export function step(kernels: Kernels, weights: Weights, state: State, sampling: Sampling): void {
  const [embed, queryKeyValue, attention, output, gateUp, down, head, sample] = kernels;
  const { tokens, position, rotations, caches, x, query, attended, hidden, logits } = state;
  embed(tokens, position, weights.embedding, x);
  for (const [at, layer] of weights.layers.entries()) {
    const cache = caches[at] as State['caches'][number];
    queryKeyValue(x, layer.attention, rotations, position, query, cache);
    attention(query, cache, position, attended);
    output(attended, layer.output, x);
    gateUp(x, layer.feedForward, hidden);
    down(hidden, layer.down, x);
  }
  head(x, weights.gains, weights.head, logits);
  sample(logits, sampling, tokens, position);
}
