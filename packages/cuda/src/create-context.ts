import { type Backend, type BackendChoice, WarplineError } from '@warpline/core';
import {
  CleanupEntry,
  checkInteger,
  checkOptions,
  inWorker,
  runOnAnyThread,
} from '@warpline/core/internal';
import { resolveBackend } from './backends.ts';
import { Context } from './context.ts';
import { ContextState } from './context-state.ts';
import { countDevices, Device } from './device.ts';
import { rawDriver } from './driver/driver.ts';
import { driverFailure } from './driver/failures.ts';
import { IdleQueue } from './streams/idle-queue.ts';
import { warmUp } from './warm-up.ts';

/** Options of {@link createContext}. */
export interface ContextOptions {
  /** The GPU, or its ordinal. By default 0. */
  readonly device?: number | Device | undefined;
  /** By default the one in `WARPLINE_BACKEND`, or else the first installed of `napi` and `ffi`. */
  readonly backend?: BackendChoice | undefined;
}

/** Retains a device's primary context, off this thread. The entry's handle is the `CUcontext`. */
async function retain(backend: Backend, { handle, ordinal }: Device): Promise<CleanupEntry> {
  const raw = rawDriver(backend);
  const entry = new CleanupEntry(backend, () => ({
    stage: 'root',
    call: raw.cuDevicePrimaryCtxRelease_v2.prepare(handle),
  }));
  await entry.fillInBackground(async (out) => {
    const status = await runOnAnyThread(backend, raw.cuDevicePrimaryCtxRetain.prepare(out, handle));
    if (status !== 0)
      throw driverFailure('cuDevicePrimaryCtxRetain', status as number, { ordinal });
  });
  return entry;
}

/** Starts using a GPU. The driver starts up off the main thread. */
export async function createContext(options: ContextOptions = {}): Promise<Context> {
  checkOptions(options, 'options', ['device', 'backend']);
  const { device: wanted = 0 } = options;
  const ordinal = wanted instanceof Device ? wanted.ordinal : checkInteger(wanted, 'device');
  const backend = await resolveBackend(options.backend);
  const count = await countDevices(backend);
  if (ordinal >= count) {
    throw new WarplineError(
      'NO_DEVICE',
      `There is no device ${ordinal}: the driver sees ${count} GPU${count === 1 ? '' : 's'}. ` +
        'CUDA_VISIBLE_DEVICES, where it is set, hides the others.',
    );
  }
  const device = new Device(backend, ordinal);
  const retaining = retain(backend, device);
  warmUp(backend, device);
  const state = new ContextState(backend, device, await retaining);
  const context = new Context(state, state.userReference());
  // A new Worker often replaces one that has ended.
  if (inWorker()) {
    state.releaseEndedWorkers();
    await IdleQueue.of(ordinal).settle();
  }
  return context;
}
