// When work runs and what holds memory, on any device.
import { expect, test, vi } from 'vitest';
import { runEngineProgram } from './engine-programs.ts';
import { describeEvaluation } from './evaluation.ts';
import { describeJit } from './jit.ts';
import { runLongLoop } from './long-loop-programs.ts';
import { describeLongLoops } from './long-loops.ts';
import { describePrinting } from './printing.ts';
import type { Rig } from './rig.ts';

export type { Rig };

export function describeLaziness(rig: Rig): void {
  // They come first, while no other test's arrays are left to be collected.
  test.each([1, 2, 3, 4])(
    'random program %i agrees with its model, and frees all',
    async (seed) => {
      const before = rig.liveBytes();
      await runEngineProgram(rig.np, seed, 100);
      await rig.np.synchronize();
      await vi.waitFor(() => expect(rig.liveBytes()).toBe(before));
    },
  );

  test.each([1, 2, 3, 4])(
    'random long loop %i agrees with its model, and frees all',
    { tags: 'long' },
    async (seed) => {
      const before = rig.liveBytes();
      await runLongLoop(rig.np, seed, 1500);
      await rig.np.synchronize();
      await vi.waitFor(() => expect(rig.liveBytes()).toBe(before));
    },
  );

  describeEvaluation(rig);
  describeLongLoops(rig);
  describeJit(rig);
  describePrinting(rig);
}
