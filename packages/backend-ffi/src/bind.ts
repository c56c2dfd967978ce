import type {
  NativeArgument,
  NativeResult,
  ScalarCType,
  Signature,
  StructCType,
} from '@warpline/core';
import { layoutOf } from '@warpline/core/internal';
import type { TypeObject } from 'koffi';
import { uninterrupted } from './exit-gate.ts';
import { koffi } from './koffi.ts';

export type BoundFunction = (...args: NativeArgument[]) => NativeResult;

const koffiTypes: Readonly<Record<ScalarCType | 'void', string>> = {
  i8: 'int8_t',
  u8: 'uint8_t',
  i16: 'int16_t',
  u16: 'uint16_t',
  i32: 'int32_t',
  u32: 'uint32_t',
  i64: 'int64_t',
  u64: 'uint64_t',
  f32: 'float',
  f64: 'double',
  pointer: 'void *',
  void: 'void',
};

const readers: Readonly<Record<ScalarCType, (bytes: DataView, at: number) => number | bigint>> = {
  i8: (bytes, at) => bytes.getInt8(at),
  u8: (bytes, at) => bytes.getUint8(at),
  i16: (bytes, at) => bytes.getInt16(at, true),
  u16: (bytes, at) => bytes.getUint16(at, true),
  i32: (bytes, at) => bytes.getInt32(at, true),
  u32: (bytes, at) => bytes.getUint32(at, true),
  i64: (bytes, at) => bytes.getBigInt64(at, true),
  u64: (bytes, at) => bytes.getBigUint64(at, true),
  f32: (bytes, at) => bytes.getFloat32(at, true),
  f64: (bytes, at) => bytes.getFloat64(at, true),
  pointer: (bytes, at) => bytes.getBigUint64(at, true),
};

/** koffi takes a struct as an object. Its own decoding does not survive a Worker's termination. */
function structParameter(type: StructCType): { type: TypeObject; decode(bytes: unknown): unknown } {
  const { fields } = layoutOf(type);
  const byName = <V>(value: (field: (typeof fields)[number]) => V): Record<string, V> =>
    Object.fromEntries(fields.map((field, index) => [`m${index}`, value(field)]));
  return {
    // Anonymous, because koffi's named types are shared with its other users in the process.
    type: koffi().struct(byName((field) => koffiTypes[field.type])),
    decode({ buffer, byteOffset, byteLength }: ArrayBufferView) {
      const bytes = new DataView(buffer, byteOffset, byteLength);
      return byName((field) => readers[field.type](bytes, field.offset));
    },
  };
}

function makeBinder({ parameters, result }: Signature): (address: bigint) => BoundFunction {
  const structs = parameters.map((type) =>
    typeof type === 'string' ? undefined : structParameter(type),
  );
  const prototype = koffi().proto(
    koffiTypes[result],
    parameters.map((type, index) => structs[index]?.type ?? koffiTypes[type as ScalarCType]),
  );
  const isWide = result === 'pointer' || result === 'i64' || result === 'u64';
  return (address) => {
    const native: (...args: unknown[]) => NativeResult | null = koffi().decode(address, prototype);
    const call = structs.some(Boolean)
      ? (...args: unknown[]) =>
          native(...args.map((arg, index) => structs[index]?.decode(arg) ?? arg))
      : native;
    // koffi gives null for a null pointer, and a number for a wide integer that is small.
    return isWide ? (...args) => BigInt(call(...args) ?? 0) : (call as BoundFunction);
  };
}

/** koffi never frees a type, so there is one for each distinct signature. */
const binders = new Map<string, (address: bigint) => BoundFunction>();

/** Libraries are never unloaded, so a function is made once: see exit-gate.ts for the risk in it. */
const functions = new Map<string, BoundFunction>();

export function bind(address: bigint, signature: Signature): BoundFunction {
  const shape = JSON.stringify([signature.result, signature.parameters]);
  const key = `${address}${shape}`;
  const bound =
    functions.get(key) ??
    uninterrupted(() => {
      const binder = binders.get(shape) ?? makeBinder(signature);
      binders.set(shape, binder);
      return binder(address);
    });
  functions.set(key, bound);
  return bound;
}
