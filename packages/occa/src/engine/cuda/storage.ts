import { bytesPerElement, type DType, type HostArray } from '@warpline/core';
import { dtypeOf } from '@warpline/core/internal';
import { hostArrayTypes, type RefCount } from '@warpline/core/library';
import type { DeviceArray } from '@warpline/cuda';
import { type SlicedConversion, startHostCopy } from '@warpline/cuda/library';
import type { CopyHooks, Copying, Region, Storage } from '../engine.ts';
import type { CudaQueue } from './queue.ts';

const BIT_PATTERNS: Readonly<Record<number, DType>> = { 1: 'u8', 2: 'u16', 4: 'u32', 8: 'u64' };

/** A `DeviceArray`. It knows which streams use it, and outlives their work by itself. */
export class CudaStorage implements Storage {
  readonly refCount: RefCount;
  readonly address: bigint;
  readonly native: bigint;
  readonly host: ArrayBufferView | undefined;
  readonly detach: Storage['detach'];
  readonly array: DeviceArray;

  constructor(
    array: DeviceArray,
    refCount: RefCount,
    { host, owned }: { host?: ArrayBufferView; owned?: boolean } = {},
  ) {
    this.array = array;
    this.refCount = refCount;
    this.address = array.address;
    this.native = array.address;
    this.host = host;
    const detach = (): { free(): void } => {
      const detached = array.detach();
      refCount.release();
      return detached;
    };
    this.detach = owned ? detach : undefined;
  }

  share(byteOffset: number, dtype: DType, length: number): DeviceArray {
    using bytes = this.array.as('u8');
    using part = bytes.view(byteOffset, length * bytesPerElement(dtype));
    return part.as(dtype);
  }

  #facing(byteOffset: number, host: HostArray): DeviceArray {
    return this.share(byteOffset, dtypeOf(host) as DType, host.length);
  }

  #transfer(
    direction: 'upload' | 'download',
    { stream }: CudaQueue,
    byteOffset: number,
    host: HostArray,
    { signal, onFailure, onStart }: CopyHooks,
    conversion?: SlicedConversion,
  ): Copying {
    using part = this.#facing(byteOffset, host);
    const transfer = startHostCopy(part, direction, host, { stream, signal }, conversion);
    if (!transfer) return undefined;
    if (onFailure) transfer.onFailed(onFailure);
    // Block on the transfer itself: the default queue's stream may have changed by then.
    onStart?.(() => transfer.blockUntilSettled());
    return transfer.finish();
  }

  read(queue: CudaQueue, byteOffset: number, target: HostArray, watch: CopyHooks): Copying {
    return this.#transfer('download', queue, byteOffset, target, watch);
  }

  readSync({ stream }: CudaQueue, byteOffset: number, target: HostArray): void {
    using part = this.#facing(byteOffset, target);
    part.readIntoSync(target, { stream });
  }

  write(
    queue: CudaQueue,
    byteOffset: number,
    data: HostArray,
    watch: CopyHooks,
    conversion?: SlicedConversion,
  ): Copying {
    return this.#transfer('upload', queue, byteOffset, data, watch, conversion);
  }

  writeSync({ stream }: CudaQueue, byteOffset: number, data: HostArray): void {
    using part = this.#facing(byteOffset, data);
    part.writeSync(data, { stream });
  }

  copy({ stream }: CudaQueue, byteOffset: number, source: Region, byteLength: number): void {
    using to = this.share(byteOffset, 'u8', byteLength);
    using from = (source.storage as CudaStorage).share(source.byteOffset, 'u8', byteLength);
    to.copyFrom(from, { stream });
  }

  fill({ stream }: CudaQueue, byteOffset: number, count: number, element: Uint8Array): void {
    const dtype = BIT_PATTERNS[element.length] as DType;
    using part = this.share(byteOffset, dtype, count);
    part.fill(
      new hostArrayTypes[dtype](element.buffer, element.byteOffset, 1)[0] as number | bigint,
      { stream },
    );
  }
}
