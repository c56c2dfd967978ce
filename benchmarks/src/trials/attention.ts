import { defineGraph, describeTensor, ops } from '@warpline/cudnn';
import { assertNear } from '../checks.ts';
import type { Trial } from '../harness/row.ts';
import { sharedCudnn } from './cudnn.ts';
import { sharedContext } from './gpu.ts';
import { BF16_LIMIT, randomBf16, randomIndex, readRun } from './operands.ts';
import { takeGpu } from './serve.ts';
import { timed } from './timed.ts';

type Sizes = Readonly<Record<'batch' | 'heads' | 'length' | 'width' | 'count', number>>;

/** One head's causal attention for the query at `position`, in fp64. */
function exactRow(
  query: Float64Array,
  keys: Float64Array,
  values: Float64Array,
  position: number,
): Float64Array {
  const width = query.length;
  const weights = Array.from({ length: position + 1 }, (_, key) => {
    const score = query.reduce((sum, q, at) => sum + q * (keys[key * width + at] as number), 0);
    return Math.exp(score / Math.sqrt(width));
  });
  const total = weights.reduce((sum, weight) => sum + weight);
  return query.map(
    (_, at) =>
      weights.reduce((sum, weight, key) => sum + weight * (values[key * width + at] as number), 0) /
      total,
  );
}

export async function attention({ batch, heads, length, width, count }: Sizes): Promise<Trial> {
  const gpu = await sharedContext();
  const cudnn = await sharedCudnn();
  const tensor = describeTensor('bf16', [batch, heads, length, width]);
  const graph = defineGraph({ q: tensor, k: tensor, v: tensor }, ({ q, k, v }) => ({
    y: ops.attention(q, k, v, { causal: true }),
  }));
  const arrays = {
    q: await randomBf16(tensor.length),
    k: await randomBf16(tensor.length),
    v: await randomBf16(tensor.length),
    y: gpu.alloc('bf16', tensor.length),
  };
  await takeGpu();
  const plan = await cudnn.tune(graph, arrays);
  return timed({
    count,
    run(count) {
      for (let done = 0; done < count; done++) plan.run(arrays);
      gpu.stream.synchronizeSync();
    },
    poison: () => arrays.y.fill(Number.NaN),
    async check() {
      const head = randomIndex(batch * heads);
      const keys = await readRun(arrays.k, head, length * width);
      const values = await readRun(arrays.v, head, length * width);
      for (const position of [0, randomIndex(length), length - 1]) {
        const query = await readRun(arrays.q, head * length + position, width);
        const actual = await readRun(arrays.y, head * length + position, width);
        assertNear(actual, exactRow(query, keys, values, position), BF16_LIMIT);
      }
    },
  });
}
