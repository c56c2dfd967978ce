// The driver itself as a library on the kit, so that tests of the kit run on the fake driver too.
import { NativeError } from '@warpline/core';
import type { Context, DeviceArray, Kernel, Stream } from '@warpline/cuda';
import * as kit from '@warpline/cuda/library';
import { rawDriver } from '@warpline/cuda/raw';

export const library = new kit.Library({
  open: rawDriver,
  failure: (functionName, status) =>
    new NativeError({ functionName, status, statusName: 'REFUSED' }),
  calls: { enqueuing: /^cuMemcpy(DtoD|HtoD)Async|^cuLaunchKernel$/ },
});

export function workOn(
  gpu: Context,
  stream: Stream | undefined,
  reads = [],
  writes = [],
): kit.Work {
  const context = kit.LibraryContext.of(gpu);
  return { context, stream: new kit.StreamBinding(gpu).resolve(stream), reads, writes };
}

/** With `isFirstUse`, the kit takes the call to load code. */
export function libraryCopy(
  from: DeviceArray,
  to: DeviceArray,
  stream?: Stream,
  isFirstUse = false,
) {
  const work = workOn(to.context, stream, [from], [to]);
  const { functions, loadingFunctions } = library.in(work.context);
  const { cuMemcpyDtoDAsync_v2: copy } = isFirstUse ? loadingFunctions : functions;
  kit.enqueue(work, (native) => copy(to.address, from.address, from.byteLength, native));
}

/** Launches `saxpy` as a library does a kernel of its own, from one block of arguments. */
export function librarySaxpy(saxpy: Kernel) {
  const gpu = saxpy.module.context;
  const values = new DataView(new ArrayBuffer(24));
  const start = gpu.backend.addressOf(values);
  const pointers = BigUint64Array.of(start, start + 4n, start + 8n, start + 16n);
  const { handle } = saxpy;
  return (a: number, x: DeviceArray, y: DeviceArray, stream?: Stream): void => {
    const work = workOn(gpu, stream, [x], [y]);
    values.setInt32(0, y.length, true);
    values.setFloat32(4, a, true);
    new BigUint64Array(values.buffer).set([x.address, y.address], 1);
    const launch = {
      kernel: () => handle,
      shape: [1, 1, y.length, 1],
      pointers,
      buffer: values.buffer,
    };
    kit.enqueue(work, (native) => kit.launchKernel(work.context, native, launch));
  };
}
