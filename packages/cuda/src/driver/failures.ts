import { type ErrorCode, NativeError } from '@warpline/core';
import { statusName } from '@warpline/core/internal';
import { CUresult } from '@warpline/core/raw';

/** The statuses after which the driver refuses all work until the process restarts. */
const STICKY: readonly number[] = [226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911];

const explanations: { readonly [Name in keyof typeof CUresult]?: readonly [ErrorCode, string] } = {
  CUDA_ERROR_NO_DEVICE: ['NO_DEVICE', 'The driver sees no GPU. Check CUDA_VISIBLE_DEVICES.'],
  CUDA_ERROR_STUB_LIBRARY: [
    'LOAD_FAILED',
    "What was loaded is the toolkit's stub, not a driver. Take its folder off the library path.",
  ],
  CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: [
    'LOAD_FAILED',
    'The driver library and its kernel module differ in version. Reboot, or reinstall the driver.',
  ],
  CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE: [
    'LOAD_FAILED',
    "What was loaded is CUDA's forward-compatibility library, which this GPU does not support. " +
      'Take its `compat` folder off the library path, or update the driver.',
  ],
  CUDA_ERROR_OUT_OF_MEMORY: ['OUT_OF_MEMORY', 'Dispose arrays, then call pool.trim().'],
  CUDA_ERROR_NO_BINARY_FOR_GPU: [
    'INVALID_IMAGE',
    "The code was built for another architecture. Compile it for the device's `arch`.",
  ],
  CUDA_ERROR_UNSUPPORTED_PTX_VERSION: [
    'UNSUPPORTED',
    'The PTX is newer than the driver. Update the driver, or compile to a cubin.',
  ],
  CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED: [
    'INVALID_STATE',
    'Part of this memory is still pinned. Dispose that registration and synchronize first.',
  ],
};

/** Whether a call has failed because no context is current, or another device's is. */
export function isWrongContext(status: number): boolean {
  return (
    status === CUresult.CUDA_ERROR_INVALID_CONTEXT ||
    status === CUresult.CUDA_ERROR_INVALID_HANDLE ||
    status === CUresult.CUDA_ERROR_CONTEXT_IS_DESTROYED
  );
}

const firstFaults = new Map<number, NativeError>();

/** The fault that ended all work on a device, if there has been one. */
export function faultOf(ordinal: number): NativeError | undefined {
  // Every allocation asks, and this is quicker than a lookup.
  return firstFaults.size === 0 ? undefined : firstFaults.get(ordinal);
}

export interface FailureDetails {
  /** The device on which a sticky error is recorded. */
  readonly ordinal?: number;
  readonly log?: string;
  /** The error code to use if the status has no specific one. */
  readonly code?: ErrorCode;
}

/** The error for a failing driver status. */
export function driverFailure(
  functionName: string,
  status: number,
  { ordinal, log, code }: FailureDetails = {},
): NativeError {
  const name = statusName(CUresult, status);
  const failure = { functionName, status, statusName: name, log };
  // A call that names no device can fail because of a fault on any of them.
  const [anyFault] = STICKY.includes(status) ? firstFaults.values() : [];
  const earlier = ordinal === undefined ? anyFault : firstFaults.get(ordinal);
  if (earlier) {
    const advice = `The device faulted earlier: ${earlier.message}`;
    return Object.assign(new NativeError(failure, 'DEVICE_FAULT', advice), { cause: earlier });
  }
  if (STICKY.includes(status)) {
    const advice =
      'Work enqueued before this call has faulted, and CUDA stays unusable until the process ' +
      'restarts. WARPLINE_DEBUG=faults names the kernel, and compute-sanitizer the line.';
    const fault = new NativeError(failure, 'DEVICE_FAULT', advice);
    if (ordinal !== undefined) firstFaults.set(ordinal, fault);
    return fault;
  }
  const [known, advice] = explanations[name as keyof typeof CUresult] ?? [];
  return new NativeError(failure, known ?? code, advice);
}
