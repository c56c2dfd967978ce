import { type Context, createContext } from '@warpline/cuda';
import { fakeDriverPath, hasCCompiler } from '@warpline/testkit';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { afterAll, beforeAll, expect, onTestFinished, vi } from 'vitest';
import { SAXPY } from '../support.ts';

export const KERNELS = `${SAXPY}
  extern "C" __global__ void crash(int* nowhere) { *nowhere = 1; }
  extern "C" __global__ void hold(volatile int* flags) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (!flags[0] && now - start < 4000000000ull);
    flags[1] = !flags[0];
  }`;

export interface Rig {
  gpu: Context;
  backend: 'napi' | 'ffi';
  /** Enqueues y += a * x. */
  saxpy(a: number, x: unknown, y: unknown, stream?: unknown): void;
  /** Holds a stream up until the returned function is called. The test fails if it never can be. */
  hold(stream?: unknown): () => void;
}

/** A suite on the real GPU, once for each backend, with a context and two kernels. */
export function describeOnGpu(title, body: (rig: Rig) => void, requirements = []) {
  describeWithRig(title, body, [needs.gpu, ...requirements]);
}

/** Whether `describeOnAnyDriver` falls back on the fake driver. */
export const isFake =
  needs.gpu.missing !== undefined && process.env.WARPLINE_TEST_REQUIRE !== 'gpu';

/** As `describeOnGpu`, but where there is no GPU it checks Warpline's bookkeeping on the fake driver. */
export function describeOnAnyDriver(title, body: (rig: Rig) => void) {
  if (!isFake) return describeOnGpu(title, body);
  if (hasCCompiler()) {
    vi.stubEnv('WARPLINE_LIBRARY_PATH', fakeDriverPath());
    vi.stubEnv('FAKE_DRIVER_MIB', '1024');
  }
  describeWithRig(`${title}, on a fake driver`, body, [needs.compiler]);
}

function describeWithRig(title, body: (rig: Rig) => void, requirements) {
  describeBackends(title, [needs.nvrtc, ...requirements], (backend) => {
    const rig = { backend } as Rig;
    beforeAll(async () => {
      const gpu = await createContext({ backend });
      const module = await gpu.compile(KERNELS);
      const [saxpy, hold] = [module.kernel('saxpy'), module.kernel('hold')];
      const flags = gpu.pinned('i32', 256);
      let used = 0;
      rig.gpu = gpu;
      rig.saxpy = (a, x, y, stream) =>
        saxpy.launch({ threads: y.length, stream }, y.length, a, x, y);
      rig.hold = (stream) => {
        const own = flags.subarray(used, used + 2);
        used += 2;
        hold.launch(
          { threads: 1, stream },
          gpu.wrap({ address: gpu.backend.addressOf(own), dtype: 'i32', length: 2 }),
        );
        const release = () => {
          own[0] = 1;
        };
        onTestFinished(async () => {
          release();
          await gpu.synchronize();
          expect(own[1], 'something blocked behind the held stream').toBe(0);
        });
        return release;
      };
    });
    afterAll(() => rig.gpu[Symbol.asyncDispose]());
    body(rig);
  });
}

/** y + a * x, rounded once, as the GPU's fused multiply-add gives it. */
export const saxpyOnHost = (a, x, y) => y.map((value, index) => value + a * x[index]);

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
