// What the numbered examples check their results with.
import assert from 'node:assert/strict';

/** Random numbers from -1 to 1. */
export function randomFloats(length: number): Float32Array {
  return Float32Array.from({ length }, () => 2 * Math.random() - 1);
}

/** Throws unless each element is within `tolerance` of what the host computed. */
export function check(
  what: string,
  actual: Float32Array,
  expected: ArrayLike<number>,
  tolerance = 1e-5,
): void {
  assert.equal(actual.length, expected.length, `${what}: the length`);
  actual.forEach((value, i) => {
    const wanted = expected[i] as number;
    assert.ok(Math.abs(value - wanted) <= tolerance, `${what}: [${i}] is ${value}, not ${wanted}`);
  });
  console.log(`${what}: all ${actual.length} elements are right`);
}
