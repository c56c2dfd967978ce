import { ArgumentError, bytesPerElement, type DType } from '@warpline/core';
import {
  checkedByteLength,
  checkOptions,
  describe,
  Handle,
  scalarCodec,
} from '@warpline/core/internal';
import { CUmemorytype, CUpointer_attribute } from '@warpline/core/raw';
import type { ContextState } from '../context-state.ts';
import { Usage } from '../streams/usage.ts';
import type { Block } from './block.ts';

/** Device memory that something else owns. */
export interface ForeignMemory<T extends DType> {
  /** Where its first element lies. */
  readonly address: bigint;
  /** The type of its elements. */
  readonly dtype: T;
  /** The number of its elements. */
  readonly length: number;
}

const ATTRIBUTES = Int32Array.of(
  CUpointer_attribute.CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
  CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
  CUpointer_attribute.CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
  CUpointer_attribute.CU_POINTER_ATTRIBUTE_RANGE_SIZE,
);

/** Refuses a range that the driver does not know as this device's. */
function checkKnownToDriver(context: ContextState, address: bigint, byteLength: number): void {
  const values = new BigUint64Array(ATTRIBUTES.length);
  const base = context.backend.addressOf(values);
  const slots = values.map((_, index) => base + BigInt(8 * index));
  context.cu.cuPointerGetAttributes(ATTRIBUTES.length, ATTRIBUTES, slots, address);
  const [type = 0n, ordinal = 0n, start = 0n, size = 0n] = values;
  const hex = `0x${address.toString(16)}`;
  const wanted = `memory of device ${context.device.ordinal}`;
  if (type === 0n)
    throw new ArgumentError('address', wanted, `${hex}, which the driver does not know`);
  const isOnHost = Number(type) === CUmemorytype.CU_MEMORYTYPE_HOST;
  if (!isOnHost && Number(ordinal) !== context.device.ordinal) {
    throw new ArgumentError('address', wanted, `${hex}, on device ${ordinal}`);
  }
  const room = start + size - address;
  if (byteLength > room) {
    throw new ArgumentError(
      'length',
      `within the ${room} bytes allocated at ${hex}`,
      `${byteLength} bytes`,
    );
  }
}

/** A block that is never freed. */
export function wrapForeign(context: ContextState, memory: ForeignMemory<DType>): Block {
  checkOptions(memory, 'memory', ['address', 'dtype', 'length']);
  const { address, dtype, length } = memory;
  const byteLength = checkedByteLength(dtype, length);
  const size = bytesPerElement(dtype);
  if (
    typeof address !== 'bigint' ||
    !scalarCodec('u64').accepts(address) ||
    address % BigInt(size)
  ) {
    throw new ArgumentError('address', `a bigint that is a multiple of ${size}`, describe(address));
  }
  if (byteLength > 0) checkKnownToDriver(context, address, byteLength);
  const usage = new Usage(new Handle(() => {}, context.handle));
  return { context, address, byteLength, usage, origin: 'a wrapped pointer', detached: false };
}
