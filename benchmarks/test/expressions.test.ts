import { describe, expect, test } from 'vitest';
import { assertNear } from '../dist/checks.js';
import { expressions, graphOf } from '../dist/expressions.js';

describe('A fused expression', () => {
  const x = Float32Array.of(1, 2, 4, 8);

  test.each([
    { name: 'sum', run: 0, shape: [1, 1], exact: [15] },
    { name: 'sum-0', run: 0, shape: [1, 2], exact: [5, 10] },
    { name: 'sum-1', run: 0, shape: [2, 1], exact: [3, 12] },
    { name: 'softmax', run: 1, shape: [2, 2], exact: [4, -4].map((by) => 1 / (1 + Math.exp(by))) },
    { name: 'transposed', run: 1, shape: [2, 2], exact: [6, 16] },
  ] as const)('$name has the right shape and reference', ({ name, run, shape, exact }) => {
    const operands = { size: 2, shape: [2, 2], ranges: { x: [0, 1] }, constants: {} } as const;
    expect(graphOf(expressions[name], operands).tensors.y.shape).toEqual(shape);
    assertNear(expressions[name].exact({ x }, { run, size: 2 }, {}), exact, 1e-15);
  });

  test('chain prices calls at, near, far above and far below the strike', () => {
    const inputs = {
      spot: Float32Array.of(100, 42, 1000, 1),
      strike: Float32Array.of(100, 40, 1, 1000),
      years: Float32Array.of(1, 0.5, 1, 1),
    };
    const prices = (run: number, rate: number): number[] =>
      Array.from(expressions.chain.exact(inputs, { run, size: 2 }, { rate, volatility: 0.2 }));
    expect(prices(0, 0.05)[0]).toBeCloseTo(10.450583572185565, 10);
    expect(prices(0, 0.1)[1]).toBeCloseTo(4.759422392871532, 10);
    expect(prices(1, 0)).toEqual([999, 0]);
  });
});
