// Computes with arrays on the CPU, with integers that do not fit the `long` of Windows.
import assert from 'node:assert/strict';
import { createArrays } from '@warpline/array';

const np = await createArrays({ device: 'cpu' });
const wide = BigInt64Array.from({ length: 1000 }, (_, at) => BigInt((at * 7919) % 1000) << 33n);
const x = np.asarray(wide);
const reals = Float64Array.from({ length: 64 * 64 }, (_, at) => at % 7);
const m = np.asarray(reals).reshape([64, 64]);
const [sum, sorted, product, exponentials] = await Promise.all(
  [x.add(1).sum(), np.sort(x), m.matmul(m), np.exp(m)].map((each) => each.read()),
);
assert.equal(
  sum[0],
  wide.reduce((total, each) => total + each + 1n, 0n),
);
assert.deepEqual(sorted, wide.toSorted());
reals.forEach((value, at) => {
  const row = reals.subarray(at & ~63, (at & ~63) + 64);
  const dot = row.reduce((total, each, k) => total + each * reals[64 * k + (at & 63)], 0);
  assert.equal(product[at], dot);
  assert.ok(Math.abs(exponentials[at] / Math.exp(value) - 1) < 1e-14);
});
console.log(`computed with arrays on ${np.selection.name}`);
np.dispose();
