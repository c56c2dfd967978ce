// The driver takes over 100 ms to make a context, on another thread. Steps that nearly every program
// comes to, and that are slow only the first time, cost it nothing meanwhile.
import type { Backend } from '@warpline/core';
import { DeviceUsers, isWorker, saveBytecodeAtExit } from '@warpline/core/internal';
import { warmUpCompile } from './compile/compile.ts';
import type { Device } from './device.ts';
import { type RawDriver, rawDriver } from './driver/driver.ts';

/** What a context, a load, a launch and a copy each way call. */
const FIRST_CALLED: readonly (keyof RawDriver)[] = [
  'cuCtxSetCurrent',
  'cuStreamCreateWithPriority',
  'cuStreamQuery',
  'cuMemPoolCreate',
  'cuMemPoolSetAttribute',
  'cuMemAllocFromPoolAsync',
  'cuMemAllocAsync',
  'cuMemHostAlloc',
  'cuMemHostGetFlags',
  'cuMemcpyHtoDAsync_v2',
  'cuMemcpyDtoHAsync_v2',
  'cuMemsetD8Async',
  'cuEventCreate',
  'cuEventRecord',
  'cuEventQuery',
  'cuModuleLoadDataEx',
  'cuModuleGetFunction',
  'cuFuncGetAttribute',
  'cuFuncGetParamInfo',
  'cuOccupancyMaxPotentialBlockSize',
  'cuLaunchKernelEx',
];

const warm = new WeakSet<Backend>();

/** It calls nothing of the driver, which may be locked. A failure is left to the step's real use. */
export function warmUp(backend: Backend, { ordinal, arch }: Device): void {
  if (warm.has(backend)) return;
  warm.add(backend);
  const raw = rawDriver(backend);
  const steps = [
    // Such a backend has not yet started a thread of its own, which is slow.
    () => backend.runOnAnyThread && !isWorker && backend.run([]),
    // This reads the process's memory map.
    () => DeviceUsers.of(backend, ordinal),
    () => FIRST_CALLED.map((name) => raw[name]),
    () => warmUpCompile(arch),
    () => isWorker || saveBytecodeAtExit(),
  ];
  void Promise.allSettled(steps.map(async (step) => step()));
}
