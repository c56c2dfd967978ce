// What the trials of one server share.
import { bindInterface } from '@warpline/core/raw';
import { type Context, createContext } from '@warpline/cuda';
import { DRIVER_FLAGS, loadNative } from '../native.ts';
import { platform } from './serve.ts';

/** Makes its value at the first call. */
export function lazily<R>(make: () => Promise<R>): () => Promise<R> {
  let made: Promise<R> | undefined;
  return () => {
    made ??= make();
    return made;
  };
}

export const sharedContext = lazily(async (): Promise<Context> => {
  const gpu = await createContext();
  platform.GPU = gpu.device.name;
  return gpu;
});

const FUNCTIONS = {
  useStream: { result: 'i32', parameters: ['pointer', 'pointer'] },
  useSaxpy: { result: 'i32', parameters: ['pointer', 'i32', 'f32', 'u64', 'u64'] },
  launchBackToBack: { result: 'i32', parameters: ['i32'] },
  launchAndWait: { result: 'i32', parameters: ['i32'] },
  captureGraph: { result: 'i32', parameters: ['i32'] },
  replayGraph: { result: 'i32', parameters: ['i32'] },
  createPool: { result: 'i32', parameters: [] },
  allocateAndFree: { result: 'i32', parameters: ['i32', 'u64'] },
  upload: { result: 'i32', parameters: ['u64', 'pointer', 'u64'] },
  download: { result: 'i32', parameters: ['u64', 'pointer', 'u64'] },
} as const;

export function succeed(status: number): void {
  if (status !== 0) throw new Error(`The driver gave C++ the status ${status}`);
}

/** The functions of native/driver.cc, on the shared context's stream. */
export const driverPeer = lazily(async () => {
  const gpu = await sharedContext();
  const peer = bindInterface(await loadNative(gpu.backend, 'driver.cc', DRIVER_FLAGS), FUNCTIONS);
  succeed(peer.useStream(gpu.handle, gpu.stream.handle));
  return peer;
});
