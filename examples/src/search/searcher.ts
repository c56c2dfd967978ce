// The GPU's part: a GEMM scores a batch of queries against every vector, and a kernel picks the best.
import { createCublas } from '@warpline/cublas';
import type { Context, DeviceArray, Stream } from '@warpline/cuda';
import { MOST_IN_BATCH, type SearchBatch } from './batcher.ts';
import { CORPUS_SIZE, DIMENSIONS, loadCorpus, randomValues } from './corpus.ts';
import { type Answer, MOST_RESULTS, type Query } from './query.ts';

const STREAMS = 4;
const BLOCK = 256;

type Floats = DeviceArray<'f32'>;
type TopK = [columns: number, k: number, scores: Floats, ids: DeviceArray<'u32'>, best: Floats];

/** CUDA loads a kernel when it is first used, and blocks. No request should be that first use. */
async function warmUp(lanes: readonly SearchBatch[]): Promise<void> {
  const query = { vector: [...randomValues('warm-up', DIMENSIONS)], k: MOST_RESULTS };
  for (let size = MOST_IN_BATCH; size > 0; size--) {
    await Promise.all(lanes.map((search) => search(Array(size).fill(query))));
  }
}

/** Puts the corpus on the GPU, and gives `serve` one search function for each stream. */
export async function withSearcher(
  gpu: Context,
  serve: (lanes: readonly SearchBatch[]) => Promise<void>,
): Promise<void> {
  using blas = await createCublas(gpu, { workspaceBytes: 2 ** 20 });
  using corpus = await gpu.upload(loadCorpus());
  const file = new URL('../../src/search/top-k.cu', import.meta.url);
  using module = await gpu.compile({ file }, { defines: { BLOCK } });
  const topK = module.kernel<TopK>('topK');

  async function search(stream: Stream, queries: readonly Query[]): Promise<Answer[]> {
    const rows = queries.length;
    const k = Math.max(...queries.map((query) => query.k));
    const packed = new Float32Array(rows * DIMENSIONS);
    for (const [row, { vector }] of queries.entries()) packed.set(vector, row * DIMENSIONS);

    // These come from the pool and go back to it, so a batch asks the device for no memory.
    using batch = await gpu.upload(packed, { stream });
    using allScores = gpu.alloc('f32', rows * CORPUS_SIZE, { stream });
    using bestIds = gpu.alloc('u32', rows * k, { stream });
    using bestScores = gpu.alloc('f32', rows * k, { stream });
    const sizes = { m: rows, n: CORPUS_SIZE, k: DIMENSIONS };
    blas.gemm(batch, corpus, allScores, { ...sizes, transposeB: true, stream });
    const shape = { grid: rows, block: BLOCK, stream };
    topK.launch(shape, CORPUS_SIZE, k, allScores, bestIds, bestScores);
    const [ids, scores] = await Promise.all([
      bestIds.read({ stream }),
      bestScores.read({ stream }),
    ]);

    return queries.map((query, row) => ({
      ids: [...ids.subarray(row * k, row * k + query.k)],
      scores: [...scores.subarray(row * k, row * k + query.k)],
    }));
  }

  const streams = Array.from({ length: STREAMS }, () => gpu.createStream());
  try {
    const lanes = streams.map((stream) => search.bind(undefined, stream));
    await warmUp(lanes);
    await serve(lanes);
  } finally {
    for (const stream of streams) stream.dispose();
  }
}
