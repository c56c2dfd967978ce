import type { Trial } from '../harness/row.ts';

/** Work that is repeated `count` times in a round. */
export interface Loop {
  readonly count: number;
  /** How many operations one repeat holds; by default 1. */
  readonly operations?: number;
  /** Returns, or resolves, once all the work has ended. */
  run(count: number): unknown;
  /** Makes sure that the outputs cannot be right by accident. */
  poison?(): unknown;
  /** Throws unless the outputs are those of one round. */
  check?(): unknown;
}

/** A round begins with a tenth as many repeats that are not timed, to wake the CPU and the GPU. */
export function timed(loop: Loop): Trial {
  const { count, operations = 1 } = loop;
  return {
    async measure() {
      await loop.run(Math.floor(count / 10));
      const start = performance.now();
      await loop.run(count);
      return (performance.now() - start) / 1000 / count / operations;
    },
    async verify() {
      await loop.poison?.();
      await loop.run(count);
      await loop.check?.();
    },
  };
}
