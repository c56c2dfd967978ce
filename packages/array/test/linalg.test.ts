// What `np.linalg` does with no GPU. gpu/linalg.test.ts has the rest.
import { type Arrays, createArrays } from '@warpline/array';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { expectAsNumPy, PLAIN_EXPRESSIONS } from './linalg/expressions.ts';

describeWith('np.linalg on the CPU', [needs.compiler, needs.numpy], () => {
  let np: Arrays;
  beforeAll(async () => {
    np = await createArrays({ device: 'cpu' });
  });
  afterAll(() => np?.dispose());

  test('norms and products agree with NumPy', { tags: 'long' }, () =>
    expectAsNumPy(np, PLAIN_EXPRESSIONS),
  );

  test('a norm is right where the powers of its elements would overflow or vanish', async () => {
    const scales = [2 ** -140, 2 ** -80, 1, 2 ** 125, 0, Infinity, Number.NaN];
    const x = np.asarray(
      scales.map((scale) => [3 * scale, 4 * scale]),
      { dtype: 'f32' },
    );
    const norms = await np.linalg.vectorNorm(x, { axis: 1 }).read();
    expect([...norms]).toEqual(scales.map((scale) => 5 * scale));
    for (const [ord, expected] of [
      [300, 4],
      [-300, 3],
    ]) {
      expect(await np.linalg.vectorNorm(x.slice(2), { ord }).item()).toBeCloseTo(expected, 6);
    }
  });

  test('what needs cuSOLVER says so, and what to install', () => {
    const x = np.eye(2);
    const names =
      'cholesky det eig eigh eigvals eigvalsh inv matrixRank pinv qr slogdet svd svdvals';
    const calls = [
      ...names.split(' ').map((name) => [name]),
      ...Object.entries({ solve: x, lstsq: x, matrixPower: -1, matrixNorm: { ord: 2 } }),
    ];
    for (const [name, second] of calls) {
      const message = new RegExp(`^np.linalg.${name} needs an NVIDIA GPU.*@warpline/cusolver`, 's');
      expect(() => np.linalg[name](x, second)).toThrow(message);
    }
  });

  test.each([
    [/^x must be an array with two or more axes/, (la) => la.svd(np.ones(3))],
    [/^x must be square .* \[2, 3\]/, (la) => la.inv(np.ones([2, 3]))],
    [/^x1 must be an array, such as/, (la) => la.solve([[1]], np.ones(1))],
    [/^The shapes of solve .* \[2, 2\] and \[3\]/, (la) => la.solve(np.eye(2), np.ones(3))],
    [/^The shapes of solve .* \[2, 2\] and \[\]/, (la) => la.solve(np.eye(2), np.ones([]))],
    [/^The leading axes of lstsq/, (la) => la.lstsq(np.ones([2, 3, 1]), np.ones([3, 3, 1]))],
    [/^mode must be/, (la) => la.qr(np.eye(2), { mode: 'r' })],
    [/full_matrices/, (la) => la.svd(np.eye(2), { full_matrices: false })],
    [/^rtol must be a number of 0 or more/, (la) => la.pinv(np.eye(2), { rtol: -1 })],
    [/^The shapes of rtol/, (la) => la.matrixRank(np.ones([2, 1, 1]), { rtol: np.ones(3) })],
    [/^n must be an integer/, (la) => la.matrixPower(np.eye(2), 0.5)],
    [/^ord must be 'fro'/, (la) => la.matrixNorm(np.eye(2), { ord: 3 })],
    [/^ord must be a number/, (la) => la.norm(np.ones(2), { ord: 'fro' })],
    [/^axis must be one axis or two/, (la) => la.norm(np.ones([1, 1, 1]), { ord: 1 })],
    [/of size 3 along axis -1/, (la) => la.cross(np.ones(3), np.ones(1))],
    [/^x2 must be an array with one axis/, (la) => la.outer(np.ones(3), np.eye(2))],
  ])('%s is thrown by the call', (message, call) => {
    expect(() => call(np.linalg)).toThrow(message);
  });
});
