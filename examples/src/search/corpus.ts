// What is searched. A real service would load embeddings; these are random, the same at every run.
import { createHash } from 'node:crypto';

export const DIMENSIONS = 64;
export const CORPUS_SIZE = 4096;

/** Values in [-1, 1) that depend only on `seed`. */
export function randomValues(seed: string, length: number): Float32Array {
  const noise = createHash('shake128', { outputLength: 4 * length })
    .update(seed)
    .digest();
  return new Float32Array(length).map((_, at) => noise.readInt32LE(4 * at) / 2 ** 31);
}

/** One vector in each row. Its id is the row's number. */
export function loadCorpus(): Float32Array {
  return randomValues('corpus', CORPUS_SIZE * DIMENSIONS);
}
