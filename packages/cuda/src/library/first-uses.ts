// A library loads each kernel at its first use, and does not say which it will use. So calls are sorted
// into kinds that use the same kernels, and the first of each kind is taken to load code.
import type { NativeArgument } from '@warpline/core';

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

/** For a function's part in `kindOf`. */
export const hashOfText = (text: string): number =>
  [...text].reduce((hash, letter) => mix(hash, letter.charCodeAt(0)), 1);

/** A hash of a function, and of the classes of the sizes and modes among its arguments. */
export function kindOf(functionHash: number, args: readonly NativeArgument[]): number {
  let hash = functionHash;
  for (const value of args) if (typeof value === 'number') hash = mix(hash, sizeClassOf(value));
  // Small enough for V8 not to allocate it.
  return hash >> 1;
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
