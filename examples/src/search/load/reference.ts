// Judges answers by scores worked out on the CPU in double precision.
import { CORPUS_SIZE, DIMENSIONS, loadCorpus } from '../corpus.ts';
import type { Answer, Query } from '../query.ts';

const corpus = loadCorpus();
const norms = Float64Array.from({ length: CORPUS_SIZE }, (_, id) =>
  Math.hypot(...corpus.subarray(id * DIMENSIONS, (id + 1) * DIMENSIONS)),
);

/**
 * A single-precision inner product of x and y, summed in any order, is within γ‖x‖‖y‖ of the exact
 * one. γ = nu / (1 - nu), for n roundings of at most u each: one a term, and one for the query.
 */
const ROUNDINGS = (DIMENSIONS + 1) * 2 ** -24;
const GAMMA = ROUNDINGS / (1 - ROUNDINGS);

/** Four vectors at a time, so that one addition need not wait for the last. */
export function exactScores(vector: readonly number[]): Float64Array {
  const query = Float64Array.from(vector);
  const scores = new Float64Array(CORPUS_SIZE);
  const rows = corpus;
  const width = DIMENSIONS;
  for (let id = 0; id < scores.length; id += 4) {
    let a = 0;
    let b = 0;
    let c = 0;
    let d = 0;
    for (let axis = 0, at = id * width; axis < width; axis++, at++) {
      const value = query[axis] as number;
      a += value * (rows[at] as number);
      b += value * (rows[at + width] as number);
      c += value * (rows[at + 2 * width] as number);
      d += value * (rows[at + 3 * width] as number);
    }
    scores[id] = a;
    scores[id + 1] = b;
    scores[id + 2] = c;
    scores[id + 3] = d;
  }
  return scores;
}

/**
 * What is wrong with an answer, if anything. It is right if rounding can explain it: near-ties may
 * fall either way, but no score strays and no vector is left out by more than that bound.
 */
export function faultIn({ vector, k }: Query, { ids, scores }: Answer): string | undefined {
  if (ids.length !== k || scores.length !== k || new Set(ids).size !== k) {
    return `it does not have ${k} different results`;
  }
  const exact = exactScores(vector);
  const scale = GAMMA * Math.hypot(...vector);
  const slack = (id: number): number => scale * (norms[id] as number);
  let last = Infinity;
  for (const [rank, id] of ids.entries()) {
    const score = scores[rank] as number;
    if (!(Math.abs(score - (exact[id] as number)) <= slack(id))) {
      return `the score of ${id} is ${score}, not ${exact[id]}`;
    }
    if (score > last) return `result ${rank} is better than the one before it`;
    last = score;
  }
  for (let id = 0; id < exact.length; id++) {
    if ((exact[id] as number) - slack(id) > last && !ids.includes(id)) {
      return `it leaves out ${id}, whose score is ${exact[id]}`;
    }
  }
  return undefined;
}
