import type {
  NativeArgument,
  NativeResult,
  ScalarCType,
  Signature,
  StructCType,
} from '@warpline/core';
import { layoutOf } from '@warpline/core/internal';
import type { TypeObject } from 'koffi';
import { splitStackedFloats } from './arm64.ts';
import { koffi } from './koffi.ts';
import { uninterrupted } from './stop-gate.ts';

export type BoundFunction = (...args: NativeArgument[]) => NativeResult;
type Binder = (address: bigint) => BoundFunction;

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

/** koffi takes a struct as an object, so its bytes are decoded into one. */
function structParameter(type: StructCType): { type: TypeObject; decode(bytes: unknown): unknown } {
  // Anonymous, because koffi's named types are shared with its other users in the process.
  const struct = koffi().struct(
    Object.fromEntries(
      layoutOf(type).fields.map((field, index) => [`m${index}`, koffiTypes[field.type]]),
    ),
  );
  return { type: struct, decode: (bytes) => koffi().decode(bytes, struct) };
}

function makeBinder({ parameters, result }: Signature): Binder {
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
          uninterrupted(() =>
            native(...args.map((arg, index) => structs[index]?.decode(arg) ?? arg)),
          )
      : native;
    // koffi gives null for a null pointer, and a number for a wide integer that is small.
    return isWide ? (...args) => BigInt(call(...args) ?? 0) : (call as BoundFunction);
  };
}

function binderFor(signature: Signature): Binder {
  const split = process.arch === 'arm64' && splitStackedFloats(signature.parameters);
  if (!split) return makeBinder(signature);
  const binder = makeBinder({ ...signature, parameters: split.parameters });
  return (address) => {
    const call = binder(address);
    return (...args) => call(...split.argumentsFor(args));
  };
}

/** koffi never frees a type, so there is one for each distinct signature. */
const binders = new Map<string, Binder>();

/**
 * Bound functions are cached, since each bind is a risk: see stop-gate.ts. Libraries never unload.
 */
const functions = new Map<string, BoundFunction>();

export function bind(address: bigint, signature: Signature): BoundFunction {
  const shape = JSON.stringify([signature.result, signature.parameters]);
  const key = `${address}${shape}`;
  const bound =
    functions.get(key) ??
    uninterrupted(() => {
      const binder = binders.get(shape) ?? binderFor(signature);
      binders.set(shape, binder);
      return binder(address);
    });
  functions.set(key, bound);
  return bound;
}
