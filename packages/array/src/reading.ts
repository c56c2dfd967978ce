// Brings the values of arrays to the host.
import { convert, type HostArray } from '@warpline/core';
import { abortable } from '@warpline/core/library';
import { type ArrayDType, isComplex, isHalf, partCount } from './dtypes.ts';
import type { Engine } from './engine/engine.ts';
import { type ArrayType, isStored, type Node } from './graph/node.ts';
import { MOST_HOST_ELEMENTS, Storage } from './graph/storage.ts';

/** A new array of the values that `bits` has as they lie in memory. */
export function decode(dtype: ArrayDType, bits: HostArray): HostArray {
  return isHalf(dtype) ? convert(bits, 'f32', { from: dtype }) : bits.slice();
}

async function download(engine: Engine, node: Node): Promise<HostArray> {
  const { dtype } = node;
  node.retain();
  let storage: Storage | undefined;
  try {
    [storage] = (await engine.compute([node], false)) as [Storage];
    if (storage.host) return decode(dtype, storage.host);
    if (isStored(node) || node.size * partCount(dtype) > MOST_HOST_ELEMENTS) {
      return await storage.memory.read(isHalf(dtype) ? { as: 'f32' } : {});
    }
    const bits = await storage.memory.read();
    if (!isStored(node)) node.replace(new Storage(engine.device, storage.dtype, bits));
    return decode(dtype, bits);
  } finally {
    storage?.release();
    node.release();
  }
}

/** A node's values. A small one keeps them on the host, and so is never computed again. */
export function readNode(engine: Engine, node: Node, signal?: AbortSignal): Promise<HostArray> {
  return abortable(signal, () => download(engine, node));
}

/** The element at a row-major position of what `readNode` gave. */
export function elementAt(dtype: ArrayDType, values: HostArray, at: number): unknown {
  if (isComplex(dtype)) return { re: values[2 * at], im: values[2 * at + 1] };
  const value = values[at];
  if (dtype === 'bool') return value !== 0;
  return typeof value === 'bigint' && Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

export function nest({ dtype, shape }: ArrayType, values: HostArray): unknown {
  let at = 0;
  const build = (axis: number): unknown =>
    axis === shape.length
      ? elementAt(dtype, values, at++)
      : Array.from({ length: shape[axis] as number }, () => build(axis + 1));
  return build(0);
}
