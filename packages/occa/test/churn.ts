import type { Device, Kernel } from '@warpline/occa';

/** Takes as long as `rounds` says, and leaves a result that tells of every run and their order. */
export const CHURN = `
@kernel void churn(const int rounds, const unsigned int add, unsigned int *x) {
  for (int i = 0; i < 4; ++i; @tile(2, @outer, @inner)) {
    unsigned int value = x[i];
    for (int round = 0; round < rounds; ++round) value = value * 1664525u + add;
    x[i] = value;
  }
}`;

/** Rounds that take some milliseconds in every mode. */
export const LONG = 3_000_000;

export const churn = (device: Device): Promise<Kernel> => device.buildKernel({ source: CHURN });

/** What the runs make of one element. */
export function churned(value: number, ...runs: [rounds: number, add: number][]): number {
  for (const [rounds, add] of runs) {
    // The step is `x * times + plus`, and is squared for each bit of the count.
    for (let [left, times, plus] = [rounds, 1664525, add]; left > 0; left >>>= 1) {
      if (left & 1) value = (Math.imul(value, times) + plus) >>> 0;
      [times, plus] = [Math.imul(times, times), (Math.imul(plus, times) + plus) >>> 0];
    }
  }
  return value;
}
