// k-means of points with whole coordinates. The centres are kept whole too, so all arithmetic is exact,
// and every device gives the same result.
import type { Arrays, IndexType, NDArray } from '@warpline/array';

/** [count, dimensions] */
export type Points = NDArray<'i32'>;

const MOST_ROUNDS = 50;

/** Its few coordinates are added one by one, which fuses with whatever reads the distance. */
function squaredDistance(np: Arrays, a: Points, b: Points): NDArray<'i32'> {
  return np
    .unstack(a, { axis: -1 })
    .map((coordinate, at) => coordinate.subtract(b.slice('...', at)).square())
    .reduce((sum, term) => sum.add(term));
}

/** The position of the centre nearest to each point. No table of distances is stored. */
export function nearest(np: Arrays, points: Points, centres: Points): NDArray<IndexType> {
  return np.argmin(squaredDistance(np, points.slice(':', null), centres), { axis: 1 });
}

/** k-means++: a point is drawn with odds of its squared distance from the centres drawn before. */
export function drawCentres(np: Arrays, points: Points, k: number, seed: number): Promise<Points> {
  return np.scope(async () => {
    const random = np.random.generator(seed);
    const [count, dimensions] = points.shape as [number, number];
    let centres = np.zeros([k, dimensions], { dtype: 'i32' });
    let odds = np.full([count], 2 ** 30, { dtype: 'i32' });
    for (let at = 0; at < k; at++) {
      const totals = np.cumulativeSum(odds);
      const drawn = random.uniform().multiply(totals.slice(-1));
      const centre = points.slice(np.argmax(totals.greater(drawn)));
      centres = centres.with(at, centre);
      odds = np.minimum(odds, squaredDistance(np, points, centre));
      await np.evaluate(centres, odds);
    }
    return centres;
  });
}

/** Lloyd's algorithm: each centre moves to the mean of its points. One that has none stays. */
export function kMeans(
  np: Arrays,
  points: Points,
  start: Points,
): Promise<{ centres: Points; rounds: number }> {
  return np.scope(async () => {
    let centres = start;
    for (let rounds = 1; ; rounds++) {
      const labels = nearest(np, points, centres);
      const sums = np.zeros(centres.shape).with(labels, points, { combine: 'add' });
      const counts = np.bincount(labels, { length: centres.shape[0] }).slice(':', null);
      const means = sums.divide(counts.maximum(1)).round().astype('i32');
      const moved = np.where(counts.greater(0), means, centres);
      const isSettled = np.all(moved.equal(centres));
      await np.evaluate(moved, isSettled);
      centres = moved;
      if ((await isSettled.item()) || rounds === MOST_ROUNDS) return { centres, rounds };
    }
  });
}
