import assert from 'node:assert/strict';
import { randomFillSync } from 'node:crypto';

/** Small integers, so that every sum of them is exact and a single lost launch shows. */
export function smallIntegers(length: number): Float32Array {
  const bytes = randomFillSync(new Uint8Array(length));
  const values = new Float32Array(length);
  for (let at = 0; at < length; at++) values[at] = 1 + ((bytes[at] as number) % 16);
  return values;
}

/** Throws unless ‖actual − expected‖ / ‖expected‖ is within `limit`. NaN never is. */
export function assertNear(
  actual: ArrayLike<number>,
  expected: ArrayLike<number>,
  limit: number,
): void {
  assert.equal(actual.length, expected.length, 'The result has the wrong length');
  let [difference, size] = [0, 0];
  for (let at = 0; at < expected.length; at++) {
    difference += ((actual[at] as number) - (expected[at] as number)) ** 2;
    size += (expected[at] as number) ** 2;
  }
  const error = Math.sqrt(difference / size);
  assert.ok(error <= limit, `The result is wrong: its relative error is ${error}, over ${limit}`);
}

export function assertSame(actual: ArrayBufferView, expected: ArrayBufferView): void {
  const bytesOf = ({ buffer, byteOffset, byteLength }: ArrayBufferView): Buffer =>
    Buffer.from(buffer, byteOffset, byteLength);
  assert.ok(bytesOf(actual).equals(bytesOf(expected)), 'The result is wrong');
}
