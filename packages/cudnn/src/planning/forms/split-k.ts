// cuBLASLt may share a long sum among blocks (split-K) and keep the partial sums in the result's type.
// cuDNN neither forbids that nor notes it, so cuBLASLt must not write such a result in 16 bits.
import { product, type Shape } from '@warpline/core/library';

/** Tests have found no sum of up to this many terms to be split in 16 bits. */
const MOST_TERMS_OF_A_SHORT_SUM = 2048;
/** 256 tiles of 128 × 128, which fill a GPU with no splitting. */
const LEAST_ELEMENTS_OF_A_LARGE_RESULT = 2 ** 22;

/** Whether cuBLASLt may split the sums of a product, each of which has `terms` terms. */
export function maySplitK(result: Shape, terms: number): boolean {
  return terms > MOST_TERMS_OF_A_SHORT_SUM && product(result) < LEAST_ELEMENTS_OF_A_LARGE_RESULT;
}
