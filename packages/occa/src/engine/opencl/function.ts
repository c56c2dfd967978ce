import { scalarBytes } from '@warpline/core/internal';
import * as CL from '../../generated/opencl-constants.ts';
import { bytesOf, type Pointer } from '../../okl/evaluate/values.ts';
import type { DeviceKernel } from '../../okl/launch/host-program.ts';
import type { Region } from '../engine.ts';
import type { DeviceFunction, Launch } from '../gpu/runnable.ts';
import { defaultStackBytes } from '../libc.ts';
import { OpenClBuffer } from './buffer.ts';
import { queryNumber } from './library.ts';
import type { OpenClContext, OpenClQueue } from './queue.ts';
import type { OpenClStorage } from './storage.ts';

/** On a CPU, the private variables of a whole group lie on one thread's stack, with all else. */
const USABLE_SHARE_OF_STACK = 0.75;

export class OpenClFunction implements DeviceFunction {
  readonly mostThreads: number;
  readonly mostSharedBytes: number;
  readonly #privateBytes: number;
  readonly #context: OpenClContext;
  readonly #native: bigint;
  readonly #kernel: DeviceKernel;

  constructor(context: OpenClContext, native: bigint, kernel: DeviceKernel) {
    const { cl, device, backend } = context;
    this.mostThreads = queryNumber((...rest) =>
      cl.clGetKernelWorkGroupInfo(native, device.id, CL.CL_KERNEL_WORK_GROUP_SIZE, ...rest),
    );
    this.mostSharedBytes = device.localBytes;
    this.#privateBytes = device.isCpu
      ? USABLE_SHARE_OF_STACK * defaultStackBytes(backend)
      : Number.POSITIVE_INFINITY;
    this.#context = context;
    this.#native = native;
    this.#kernel = kernel;
  }

  mostExclusiveBytes(threads: number): number {
    return Math.floor(this.#privateBytes / threads);
  }

  launch(queue: OpenClQueue, { groups, shape, inputs, firstGroups, overflow }: Launch): void {
    const { cl } = this.#context;
    queue.flushCopies();
    const buffers = new Set<OpenClBuffer>();
    let position = 0;
    const pass = (bytes: ArrayBufferView): void =>
      cl.clSetKernelArg(this.#native, position++, bytes.byteLength, bytes);
    const passLong = (value: number | bigint): void => pass(BigInt64Array.of(BigInt(value)));
    const passPointer = ({ memory, byteOffset }: Pointer<Region>): void => {
      if (memory) buffers.add((memory.storage as OpenClStorage).buffer);
      passLong(memory?.storage.native ?? 0n);
      passLong(memory ? memory.byteOffset + byteOffset : 0);
    };
    this.#kernel.inputs.forEach(({ type, variable }, index) => {
      const value = inputs[index];
      if (type.kind === 'pointer') passPointer(value as Pointer<Region>);
      else if (type.kind === 'scalar') pass(scalarBytes(type.dtype, value, variable.at.text));
      else {
        const bytes = bytesOf(value as DataView);
        // A vector of three takes the room of four.
        const padded = new Uint8Array(
          type.kind === 'record' && type.lane
            ? 2 ** Math.ceil(Math.log2(bytes.length))
            : bytes.length,
        );
        padded.set(bytes);
        pass(padded);
      }
    });
    firstGroups.forEach(passLong);
    if (overflow) passPointer({ memory: overflow, byteOffset: 0 });
    const local = BigUint64Array.from(shape, BigInt);
    const global = local.map((threads, axis) => threads * BigInt(groups[axis] as number));
    const uses = Array.from(buffers, (buffer) => ({ buffer }));
    OpenClBuffer.use(queue, uses, () => {
      cl.clEnqueueNDRangeKernel(queue.native, this.#native, 3, null, global, local, 0, null, null);
    });
    cl.clFlush(queue.native);
  }
}
