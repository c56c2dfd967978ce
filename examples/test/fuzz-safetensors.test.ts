import assert from 'node:assert/strict';
import { randomFloats } from '@warpline/testkit';
import { fuzz, mutateBytes, mutateJson } from '@warpline/testkit/fuzz';
import { expect, test } from 'vitest';
import { parseSafetensors } from '../src/resnet/safetensors.ts';

const VALUES = randomFloats(8);
const HEADER = { __metadata__: {}, w: { dtype: 'F32', shape: [2, 3], data_offsets: [4, 28] } };

function fileOf(header: unknown): Buffer {
  const json = Buffer.from(JSON.stringify(header));
  const length = BigUint64Array.of(BigInt(json.length));
  return Buffer.concat([new Uint8Array(length.buffer), json, new Uint8Array(VALUES.buffer)]);
}

/** The reader explains itself in plain `Error`s. A `TypeError` or a `RangeError` is a fault. */
function read(file: Buffer): Float32Array | undefined {
  try {
    return parseSafetensors(file)('w', [2, 3]);
  } catch (error) {
    if (error.constructor === Error) return undefined;
    throw error;
  }
}

fuzz('any bytes give a whole tensor, or an explanation', {
  cases: 1000,
  make: (dice) => mutateBytes(dice, fileOf(HEADER)),
  check: (file) => assert.equal(read(file)?.length ?? 6, 6),
});

fuzz('a tensor is read only where its entry is intact', {
  cases: 1000,
  make: (dice) => mutateJson(dice, mutateJson(dice, HEADER)),
  check(header) {
    const tensor = read(fileOf(header));
    if (!tensor) return;
    const { dtype, shape, data_offsets } = header.w;
    assert.deepEqual({ dtype, shape, data_offsets }, HEADER.w);
    assert.deepEqual(tensor, VALUES.slice(1, 7));
  },
});

test.each([{ dtype: { toString: 1 } }, { data_offsets: [0.5, 24.5] }, { shape: '2,3' }])(
  'an entry with %j is malformed',
  (change) => {
    const checkpoint = parseSafetensors(fileOf({ w: { ...HEADER.w, ...change } }));
    expect(() => checkpoint('w', [2, 3])).toThrow('entry for w is malformed');
  },
);
