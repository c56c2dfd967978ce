// Runs the example's steps in the simulator, which checks every index, after a prefill on the CPU.
import { convert } from '@warpline/cuda';
import { KernelDefinition } from '@warpline/kernel';
import { vi } from 'vitest';
import { createPrefill, rotationsOf } from '../../dist/llama/prefill.js';
import { buildKernels, scratchOf, step } from '../../dist/llama/step.js';

async function simulatedKernels(config, dtype) {
  const build = vi.spyOn(KernelDefinition.prototype, 'build').mockImplementation(async function () {
    return { launch: ({ grid }, ...args) => this.simulate({ grid }, ...args) };
  });
  try {
    return await buildKernels({ device: { computeCapability: { major: 9 } } }, config, dtype);
  } finally {
    build.mockRestore();
  }
}

/** The logits after each token from `first` on. Those before it are the prefill. */
export async function simulatedLogits(np, config, weights, tokens: Int32Array, first: number) {
  const { keyHeads, headWidth, vocabulary } = config;
  const { dtype } = weights.embedding;
  const toHost = async (tree) => {
    if ('dtype' in tree) return convert(await tree.read(), dtype);
    const entries = await Promise.all(
      Object.entries(tree).map(async ([key, each]) => [key, await toHost(each)]),
    );
    return Array.isArray(tree) ? entries.map(([, each]) => each) : Object.fromEntries(entries);
  };
  const length = tokens.length + 1;
  const rotations = rotationsOf(np, config, length);
  const filled = await toHost(
    await createPrefill(np, config, weights)(tokens.subarray(0, first), rotations),
  );
  const cache = (start = []) => {
    const whole = convert(new Float32Array(length * keyHeads * headWidth), dtype);
    whole.set(start);
    return whole;
  };
  const state = {
    tokens: new Int32Array(length),
    position: Int32Array.of(first),
    rotations: await rotations.read(),
    caches: weights.layers.map((_, at) => ({
      keys: cache(filled[at]?.keys),
      values: cache(filled[at]?.values),
    })),
    ...scratchOf(config, (size) => new Float32Array(size).fill(NaN)),
  };
  state.logits.fill(-Infinity);
  const [kernels, onHost] = [await simulatedKernels(config, dtype), await toHost(weights)];
  return Array.from(tokens.subarray(first), () => {
    state.tokens.set(tokens);
    step(kernels, onHost, state, { temperature: 0, topP: 1, seed: 0 });
    return state.logits.slice(0, vocabulary);
  });
}
