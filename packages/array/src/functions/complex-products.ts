// Products of complex numbers along an axis. Fusion reduces only real values, so these multiply
// neighbours in rounds. Each round halves the length, which keeps the work linear.
import { viewAlong } from '../along-axis.ts';
import type { NDArray } from '../ndarray.ts';
import { apply, broadcast, gather, scalar, select } from '../primitives.ts';
import { multiply } from './elementwise.ts';
import { positionsAmong } from './reducing.ts';

/** The product of each two neighbours. A last element with no partner stays as it is. */
function pairwise(x: NDArray, axis: number): NDArray {
  const length = x.shape[axis] as number;
  const half = Math.ceil(length / 2);
  const evens = viewAlong(x, axis, { length: half, step: 2 });
  const products = multiply(evens, viewAlong(x, axis, { length: half, offset: 1, step: 2 }));
  if (length % 2 === 0) return products;
  // Multiplying by 1 + 0i instead would turn an infinite part into NaN.
  return select(apply('equal', positionsAmong(evens, [axis]), half - 1), evens, products);
}

/** The axis stays, with size 1. */
export function complexProduct(x: NDArray, axis: number): NDArray {
  if (x.shape[axis] === 0) return broadcast(scalar(x.dtype, 1), x.shape.with(axis, 1));
  return x.shape[axis] === 1 ? x : complexProduct(pairwise(x, axis), axis);
}

export function complexRunningProduct(x: NDArray, axis: number): NDArray {
  if ((x.shape[axis] as number) <= 1) return x;
  const ofPairs = complexRunningProduct(pairwise(x, axis), axis);
  const position = positionsAmong(x, [axis]);
  const upToLastPair = gather(ofPairs, axis, apply('divide', apply('subtract', position, 1), 2));
  const endsPair = apply('equal', apply('remainder', position, 2), 1);
  const running = select(endsPair, upToLastPair, multiply(upToLastPair, x));
  return select(apply('equal', position, 0), x, running);
}
