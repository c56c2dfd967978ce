import type { StreamState } from '../streams/stream-state.ts';
import type { Block } from './block.ts';
import type { CopyShape, Rows } from './copy-shape.ts';
import { enqueueCopy } from './enqueue-copy.ts';

/** The start of an array within a block. */
export interface DevicePlace {
  readonly block: Block;
  readonly address: bigint;
}

function overlaps(source: DevicePlace, target: DevicePlace, shape: CopyShape): boolean {
  const span = ({ address }: DevicePlace, { offset, pitch }: Rows): [bigint, bigint] => [
    address + BigInt(offset),
    address + BigInt(offset + (shape.rows - 1) * pitch + shape.rowBytes),
  ];
  const [sourceStart, sourceEnd] = span(source, shape.source);
  const [targetStart, targetEnd] = span(target, shape.target);
  return sourceStart < targetEnd && targetStart < sourceEnd;
}

/** Copies between device arrays, of one context or of two. */
export function copyOnDevice(
  stream: StreamState,
  source: DevicePlace,
  target: DevicePlace,
  shape: CopyShape,
): void {
  if (shape.rowBytes === 0) return;
  if (overlaps(source, target, shape)) {
    // The driver's copies are undefined for ranges that overlap.
    const block = target.block.context.allocator.allocate(shape.rows * shape.rowBytes, stream);
    try {
      block.usage.home?.noteReady(block.usage);
      const between = { block, address: block.address };
      const packed = { offset: 0, pitch: shape.rowBytes };
      copyOnDevice(stream, source, between, { ...shape, target: packed });
      copyOnDevice(stream, between, target, { ...shape, source: packed });
    } finally {
      block.usage.refCount.release();
    }
    return;
  }

  stream.use(source.block.usage);
  stream.use(target.block.usage);
  const end = ({ block, address }: DevicePlace) => ({ address, context: block.context });
  enqueueCopy(stream, end(source), end(target), shape);
}

/** Sets `length` elements to the bytes of one. */
export function fillOnDevice(
  stream: StreamState,
  { block, address }: DevicePlace,
  length: number,
  element: Uint8Array,
): void {
  if (length === 0) return;
  stream.use(block.usage);
  const { cu } = stream.context;
  const bytes = Buffer.from(element);
  const byteLength = length * bytes.length;
  if (bytes.every((byte) => byte === bytes[0])) {
    cu.cuMemsetD8Async(address, bytes.readUInt8(), byteLength, stream.native);
  } else if (bytes.length === 2) {
    cu.cuMemsetD16Async(address, bytes.readUInt16LE(), length, stream.native);
  } else if (bytes.length === 4) {
    cu.cuMemsetD32Async(address, bytes.readUInt32LE(), length, stream.native);
  } else {
    // The driver has no 64-bit fill. One element is set, and the filled part doubled.
    cu.cuMemsetD32Async(address, bytes.readUInt32LE(0), 1, stream.native);
    cu.cuMemsetD32Async(address + 4n, bytes.readUInt32LE(4), 1, stream.native);
    for (let filled = 8; filled < byteLength; filled *= 2) {
      const count = Math.min(filled, byteLength - filled);
      cu.cuMemcpyDtoDAsync_v2(address + BigInt(filled), address, count, stream.native);
    }
  }
}
