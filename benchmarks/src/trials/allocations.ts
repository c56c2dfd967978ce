import assert from 'node:assert/strict';
import type { Context, DeviceArray } from '@warpline/cuda';
import { driverPeer, sharedContext, succeed } from './gpu.ts';
import { serve } from './serve.ts';
import { type Loop, timed } from './timed.ts';

/** Checks that a round made `expected` arrays and left none. */
function tally({ pool }: Context, expected: number): Pick<Loop, 'poison' | 'check'> {
  let before = pool.statistics();
  return {
    poison() {
      before = pool.statistics();
    },
    check() {
      const { totalAllocations, liveBytes } = pool.statistics();
      assert.equal(totalAllocations - before.totalAllocations, expected, 'Arrays are missing');
      assert.equal(liveBytes, before.liveBytes, 'Memory has leaked');
    },
  };
}

await serve({
  async allocate({ count, bytes }: { count: number; bytes: number }) {
    const gpu = await sharedContext();
    return timed({
      count,
      run(count) {
        for (let done = 0; done < count; done++) gpu.alloc('u8', bytes).dispose();
        gpu.stream.synchronizeSync();
      },
      ...tally(gpu, count),
    });
  },

  async 'allocate in C++'({ count, bytes }: { count: number; bytes: number }) {
    const { createPool, allocateAndFree } = await driverPeer();
    succeed(createPool());
    return timed({ count, run: (count) => succeed(allocateAndFree(count, bytes)) });
  },

  async 'live-arrays'({ count, arrays }: { count: number; arrays: number }) {
    const gpu = await sharedContext();
    return timed({
      count,
      operations: arrays,
      async run(count) {
        for (let done = 0; done < count; done++) {
          const live: DeviceArray[] = [];
          while (live.length < arrays) live.push(gpu.alloc('f32', 64));
          for (const array of live) array.dispose();
          await gpu.synchronize();
        }
      },
      ...tally(gpu, count * arrays),
    });
  },
});
