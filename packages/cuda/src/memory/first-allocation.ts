// A process's first allocation from any pool takes the driver some 12 ms, and holds up no other kind of
// call. So one is made in the background while the program compiles and loads its kernels.
import type { Backend } from '@warpline/core';
import { isWorker } from '@warpline/core/internal';
import { rawDriver } from '../driver/driver.ts';

/** `CU_STREAM_PER_THREAD`, which is none of the program's streams. */
const OWN_STREAM = 2n;

/** Resolves once the context that it uses may be released. */
export const firstAllocation: { ended: Promise<unknown> | undefined } = { ended: undefined };

async function allocateAndFree(backend: Backend, context: bigint): Promise<void> {
  const raw = rawDriver(backend);
  const address = new BigUint64Array(1);
  const calls = [
    raw.cuCtxSetCurrent.prepare(context),
    raw.cuMemAllocAsync.prepare(address, 1, OWN_STREAM),
  ];
  await backend.withThread(async (run) => {
    const [, status] = await run(calls);
    if (status !== 0) return;
    // The device's default pool gives its memory back at a synchronization.
    await run([
      raw.cuMemFreeAsync.prepare(address[0] as bigint, OWN_STREAM),
      raw.cuStreamSynchronize.prepare(OWN_STREAM),
    ]);
  });
}

/** Only the first call counts, and none in a Worker, which could end half way. A failure costs only the time. */
export function startFirstAllocation(backend: Backend, context: bigint): void {
  if (!isWorker && !process.env.XP)
    firstAllocation.ended ??= allocateAndFree(backend, context).catch(() => {});
}
