// A library loads each kernel at its first use, and does not say which it will use. So calls are sorted
// into kinds that use the same kernels, and the first of each kind is taken to load code.
import type { NativeArgument, NativeCall } from '@warpline/core';

/** A first use may load nothing, and a kernel may be waiting for the program. So it waits only this long for an idle device. */
export const FIRST_USE_PATIENCE_MS = 1000;
/** Kinds beyond this many are all forgotten, which only makes them first once more. */
const MOST_KINDS = 2 ** 16;
/** Numbers below this may be members of enums. */
const LEAST_SIZE = 32;

/** Sizes are alike if they have one length in bits, and the same factor of 2, 4 or 8. */
export function sizeClassOf(size: number): number {
  if (size < LEAST_SIZE) return size;
  const lowBits = size | 8;
  return LEAST_SIZE * Math.floor(1 + Math.log2(size)) + (lowBits & -lowBits);
}

const mix = (hash: number, value: number): number => {
  const product = Math.imul(hash ^ value, 0x9e3779b1);
  return product ^ (product >>> 15);
};

const word = new BigUint64Array(1);
const halves = new Int32Array(word.buffer);

function alignmentOf(address: bigint): number {
  word[0] = address;
  const bits = (halves[0] as number) | 256;
  return bits & -bits;
}

function isZero(bytes: Uint8Array): boolean {
  for (let at = 0; at < bytes.length; at++) if (bytes[at] !== 0) return false;
  return true;
}

/** For a function's part in a kind. */
export const hashOfText = (text: string): number =>
  [...text].reduce((hash, letter) => mix(hash, letter.charCodeAt(0)), 1);

/** A hash of a function, and of the classes of the sizes and modes among its arguments. */
export function roughKindOf(functionHash: number, args: readonly NativeArgument[]): number {
  let hash = functionHash;
  for (const value of args) if (typeof value === 'number') hash = mix(hash, sizeClassOf(value));
  // Small enough for V8 not to allocate it.
  return hash >> 1;
}

/** A hash of a function, its sizes and modes, the alignment of its addresses, and which of its factors are zero. */
export function exactKindOf(functionHash: number, args: readonly NativeArgument[]): number {
  let hash = functionHash;
  for (const value of args) {
    if (typeof value === 'number') hash = mix(hash, value);
    else if (typeof value === 'bigint') hash = mix(hash, alignmentOf(value));
    else hash = mix(hash, Number(value instanceof Uint8Array && isZero(value)));
  }
  return hash >> 1;
}

/** A hash of a function and its modes. Those are its `int`s if its sizes are wider, and otherwise unknown. */
export function familyOf(functionHash: number, { signature, args }: NativeCall): number {
  const { parameters } = signature;
  const modes = args.filter((_, at) => parameters[at] === 'i32' && parameters.includes('i64'));
  return exactKindOf(~functionHash, modes);
}

/** The kinds of call that have been made in one context. */
export class FirstUses {
  readonly #seen = new Set<number | string>();

  /** Whether no call of this kind has come before. */
  note(kind: number | string): boolean {
    if (this.#seen.has(kind)) return false;
    if (this.#seen.size >= MOST_KINDS) this.#seen.clear();
    this.#seen.add(kind);
    return true;
  }
}
