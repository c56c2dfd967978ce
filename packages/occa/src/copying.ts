import {
  ArgumentError,
  bytesPerElement,
  type CopyOptions,
  type DType,
  type Memory,
  type WriteData,
} from '@warpline/core';
import {
  type CopyRange,
  checkCopy,
  checkNotDisposed,
  describe,
  hostArrayTypes,
} from '@warpline/core/internal';
import { type Queue, type Region, regionOf } from './engine/engine.ts';

/** A copy between two devices goes through the host in pieces of this size. */
const STAGING_BYTES = 64 * 2 ** 20;

export function isHostData(value: unknown): value is WriteData<DType> {
  return Array.isArray(value) || ArrayBuffer.isView(value);
}

function checkMemory(memory: Memory, dtype: DType, argument: string): void {
  if (typeof memory?.readIntoSync !== 'function' || memory.dtype !== dtype) {
    throw new ArgumentError(
      argument,
      `device memory or a host array of ${dtype}`,
      describe(memory),
    );
  }
  checkNotDisposed(memory, `The ${argument}`);
}

/** Checks that both sides of a copy are live memory of `dtype`, and gives the elements to copy. */
export function checkCopyBetween(
  source: Memory,
  target: Memory,
  dtype: DType,
  options: CopyOptions,
): CopyRange {
  checkMemory(target, dtype, 'target');
  checkMemory(source, dtype, 'source');
  return checkCopy(source.length, target.length, options);
}

/** Copies between memories that no one device can reach both of. It blocks. */
export function copyThroughHost(
  source: Memory,
  target: Memory,
  { length, sourceOffset, targetOffset }: CopyRange,
): void {
  const staging = new hostArrayTypes[source.dtype](
    Math.min(length, STAGING_BYTES / bytesPerElement(source.dtype)),
  );
  for (let done = 0; done < length; done += staging.length) {
    const piece = staging.subarray(0, length - done);
    source.readIntoSync(piece, { sourceOffset: sourceOffset + done, length: piece.length });
    target.writeSync(piece, { targetOffset: targetOffset + done });
  }
}

/** Enqueues a copy between regions that the device of `queue` can use. */
export function copyRegions(
  queue: Queue,
  from: Region,
  to: Region,
  dtype: DType,
  { length, sourceOffset, targetOffset }: CopyRange,
): void {
  const size = bytesPerElement(dtype);
  const start = regionOf(from.storage, from.byteOffset + sourceOffset * size, dtype, length);
  to.storage.copy(queue, to.byteOffset + targetOffset * size, start, length * size);
}
