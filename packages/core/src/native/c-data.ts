import type { Backend } from './backend.ts';

/** Text as C wants it: UTF-8 with a NUL at the end. */
export function cString(text: string): Uint8Array {
  return new TextEncoder().encode(`${text}\0`);
}

/** The text in a buffer, up to its first NUL. */
export function fromCString(bytes: Uint8Array): string {
  const end = bytes.indexOf(0);
  return new TextDecoder().decode(end < 0 ? bytes : bytes.subarray(0, end));
}

/** A `const char**`. The strings lie behind the pointers in one buffer, and so live as long. */
export function cStringArray(backend: Backend, texts: readonly string[]): BigUint64Array {
  const strings = texts.map(cString);
  let offset = 8 * (strings.length + 1);
  const block = new Uint8Array(strings.reduce((size, { length }) => size + length, offset));
  const pointers = new BigUint64Array(block.buffer, 0, strings.length + 1);
  const base = backend.addressOf(block);
  for (const [index, bytes] of strings.entries()) {
    block.set(bytes, offset);
    pointers[index] = base + BigInt(offset);
    offset += bytes.length;
  }
  return pointers;
}

const word = new BigUint64Array(1);
const int = new Int32Array(word.buffer, 0, 1);

/** The handle, address or size that `call` writes through a pointer. Calls must not nest. */
export function outWord(call: (out: BigUint64Array) => void): bigint {
  word[0] = 0n;
  call(word);
  return word[0];
}

/** The `int` that `call` writes through a pointer. Calls must not nest. */
export function outInt(call: (out: Int32Array) => void): number {
  int[0] = 0;
  call(int);
  return int[0];
}

/** A generated struct layout: its size, and each field's offset and width in bytes. */
export interface CStructLayout<Field extends string = string> {
  readonly size: number;
  readonly fields: Readonly<Record<Field, readonly [offset: number, width: 4 | 8]>>;
}

/** The bytes of a C struct of integers and pointers. Fields left out are zero. */
export function cStruct<Field extends string>(
  layout: CStructLayout<Field>,
  values: { readonly [F in NoInfer<Field>]?: number | bigint },
): Uint8Array {
  const bytes = new DataView(new ArrayBuffer(layout.size));
  for (const [field, value] of Object.entries(values) as [Field, number | bigint][]) {
    const [offset, width] = layout.fields[field];
    if (width === 8) bytes.setBigUint64(offset, BigInt(value), true);
    else bytes.setUint32(offset, Number(value), true);
  }
  return new Uint8Array(bytes.buffer);
}

/**
 * Fills `target` from native memory. It avoids `backend.view` if it can, because terminating a
 * Worker while the FFI backend makes a view aborts the process.
 */
export function copyFromNative<A extends Uint8Array>(
  backend: Backend,
  address: bigint,
  target: A,
): A {
  const { byteLength } = target;
  if (backend.copy && byteLength > 0)
    backend.copy(backend.addressOf(target), address, byteLength, false);
  else target.set(new Uint8Array(backend.view(address, byteLength)));
  return target;
}
