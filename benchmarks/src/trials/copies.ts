// Copies between the host and the device. Each direction is checked with a plain copy from C++ the
// other way, so that two faults cannot cancel.
import { randomFillSync } from 'node:crypto';
import { assertSame } from '../checks.ts';
import type { Trial } from '../harness/row.ts';
import { driverPeer, lazily, sharedContext, succeed } from './gpu.ts';
import { serve } from './serve.ts';
import { timed } from './timed.ts';

const LARGEST = 2 ** 30;

interface Copy {
  readonly direction: 'upload' | 'download';
  readonly memory: 'ordinary' | 'pinned';
  readonly bytes: number;
  readonly count: number;
}

const shared = lazily(async () => {
  const gpu = await sharedContext();
  const data = randomFillSync(new Uint8Array(LARGEST));
  return { gpu, data, device: gpu.alloc('u8', LARGEST), ordinary: new Uint8Array(LARGEST).fill(1) };
});

const pinned = lazily(async () => (await sharedContext()).pinned('u8', LARGEST));

async function copyTrial(copy: Copy, caller: 'Warpline' | 'C++'): Promise<Trial> {
  const { direction, memory, bytes, count } = copy;
  const [all, peer] = await Promise.all([shared(), driverPeer()]);
  const { stream } = all.gpu;
  const data = all.data.subarray(0, bytes);
  const device = all.device.view(0, bytes);
  const host = (memory === 'pinned' ? await pinned() : all.ordinary).subarray(0, bytes);
  const inCpp = (way: Copy['direction'], array: Uint8Array): void =>
    succeed(peer[way](device.address, array, bytes));
  const loops = {
    async upload(count: number) {
      for (let done = 0; done < count; done++) await device.write(host);
      stream.synchronizeSync();
    },
    async download(count: number) {
      for (let done = 0; done < count; done++) await device.readInto(host);
    },
    'C++'(count: number) {
      for (let done = 0; done < count; done++) inCpp(direction, host);
    },
  };
  return timed({
    count,
    run: loops[caller === 'C++' ? caller : direction],
    poison() {
      if (direction === 'upload') {
        host.set(data);
        device.fill(0);
      } else {
        inCpp('upload', data);
        host.fill(0);
      }
    },
    check() {
      if (direction === 'upload') inCpp('download', host.fill(0));
      assertSame(host, data);
    },
  });
}

/** The longest time, in seconds, that a timer of 1 ms had to wait for its turn during `work`. */
async function longestPause(work: () => unknown): Promise<number> {
  let [last, longest] = [performance.now(), 0];
  const tick = (): void => {
    const now = performance.now();
    [last, longest] = [now, Math.max(longest, now - last)];
  };
  const timer = setInterval(tick, 1);
  try {
    await work();
  } finally {
    clearInterval(timer);
  }
  tick();
  return longest / 1000;
}

await serve({
  copy: (copy: Copy) => copyTrial(copy, 'Warpline'),
  'copy in C++': (copy: Copy) => copyTrial(copy, 'C++'),

  async 'event-loop'(copy: Copy) {
    const trial = await copyTrial(copy, 'Warpline');
    return { ...trial, measure: () => longestPause(trial.measure) };
  },
});
