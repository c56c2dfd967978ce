import type { Arrays, NDArray } from '@warpline/array';

/** The nested values of each array. They are evaluated together, so that their kernels compile together. */
export async function valuesOf(np: Arrays, arrays: NDArray[]) {
  await np.evaluate(arrays);
  return Promise.all(arrays.map((array) => array.toArray()));
}
