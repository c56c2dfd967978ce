// cuBLASLt may share a long sum among blocks (split-K). On tensor cores its split then leaves out the
// terms past the last whole tile, for some lengths: a sum of 11,528 ones is 11,520 on Hopper, with
// cuBLAS 13.1. cuBLAS and cuDNN both call it, so neither may be given such a sum.

/** The longest tile of terms in cuBLASLt's kernels, which is fp8's. The others divide it. */
export const SPLIT_K_TILE = 128;

/** Tests have found no sum of up to this many terms to be split wrongly. */
const MOST_TERMS_OF_A_SHORT_SUM = 2048;
/** 256 tiles of 128 × 128, which fill a GPU with no splitting. */
const LEAST_SUMS_OF_A_LARGE_RESULT = 2 ** 22;

/**
 * Whether cuBLASLt may split a product of `sums` results with `terms` terms each. It is then right
 * only where `terms` is a multiple of `SPLIT_K_TILE`.
 */
export function maySplitK(sums: number, terms: number): boolean {
  return terms > MOST_TERMS_OF_A_SHORT_SUM && sums < LEAST_SUMS_OF_A_LARGE_RESULT;
}
