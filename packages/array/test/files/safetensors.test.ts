// Files that are laid out here, byte by byte, as the format's specification says.
import { readFileSync } from 'node:fs';
import { convert } from '@warpline/core';
import { randomFloats } from '@warpline/testkit';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import {
  at,
  bytesOf,
  expectRefusal,
  np,
  safetensorsFile,
  useArraysAndFolder,
  written,
} from './support.ts';

const entry = (dtype, shape, ...data_offsets) => ({ dtype, shape, data_offsets });
const fileOf = (header, data, padding = 0) =>
  written('model.safetensors', safetensorsFile(header, data, padding));

describeWith('safetensors files', [needs.compiler], () => {
  useArraysAndFolder();

  test.each(['f16', 'bf16', 'f32', 'f64'] as const)('give %s from any offset', async (dtype) => {
    for (const columns of [3, 1500]) {
      const stored = convert(randomFloats(2 * columns), dtype);
      const header = {
        w: entry(dtype.toUpperCase(), [2, columns], 3, 3 + stored.byteLength),
        __metadata__: { format: 'pt' },
        first: entry('U8', [3], 0, 3),
      };
      const arrays = await np.load(
        fileOf(header, Buffer.concat([Buffer.of(1, 2, 3), bytesOf(stored)]), 5),
      );
      expect(Object.keys(arrays)).toEqual(['first', 'w']);
      expect(arrays.w).toMatchObject({ dtype, shape: [2, columns] });
      expect([...(await arrays.w.read())]).toEqual([...convert(stored, 'f32', { from: dtype })]);
    }
  });

  test.each([
    ['BOOL', Uint8Array.of(1), true],
    ['I8', Int8Array.of(-2), -2],
    ['I16', Int16Array.of(-300), -300],
    ['I32', Int32Array.of(-70_000), -70_000],
    ['I64', BigInt64Array.of(-(2n ** 62n)), -(2n ** 62n)],
    ['U8', Uint8Array.of(200), 200],
    ['U16', Uint16Array.of(60_000), 60_000],
    ['U32', Uint32Array.of(2 ** 31), 2 ** 31],
    ['U64', BigUint64Array.of(2n ** 63n), 2n ** 63n],
    ['BF16', Uint16Array.of(0xc020), -2.5],
    ['C64', Float32Array.of(1, -2), { re: 1, im: -2 }],
  ])('hold %s, in both directions', async (code, stored, value) => {
    const header = { x: entry(code, [], 0, stored.byteLength) };
    const file = safetensorsFile(header, bytesOf(stored), -JSON.stringify(header).length & 7);
    const arrays = await np.load(written('one.safetensors', file));
    expect([arrays.x.dtype, await arrays.x.toArray()]).toEqual([code.toLowerCase(), value]);
    await np.save(at('again.safetensors'), arrays);
    expect(readFileSync(at('again.safetensors'))).toEqual(file);
  });

  test('are saved with their metadata, and with each tensor aligned', async () => {
    const arrays = Object.fromEntries([
      ['é', np.asarray(Uint8Array.of(7))],
      ['none', np.asarray(new Int16Array(0), { shape: [0, 2] })],
      ['__proto__', np.asarray([[1.5]])],
    ]);
    await np.save(at('out.SafeTensors'), arrays, { metadata: { format: 'pt' } });
    const file = readFileSync(at('out.SafeTensors'));
    const end = 8 + Number(file.readBigUInt64LE());
    expect(end % 8).toBe(0);
    expect(Object.entries(JSON.parse(file.toString('utf8', 8, end)))).toEqual([
      ['__metadata__', { format: 'pt' }],
      ['__proto__', entry('F64', [1, 1], 0, 8)],
      ['none', entry('I16', [0, 2], 8, 8)],
      ['é', entry('U8', [1], 8, 9)],
    ]);
    expect(file.subarray(end)).toEqual(
      Buffer.concat([bytesOf(Float64Array.of(1.5)), Buffer.of(7)]),
    );
    expect(Object.keys(await np.load(at('out.SafeTensors')))).toEqual(['__proto__', 'none', 'é']);
  });

  test.each([0x280, 0x4b50])('are known by content, with a header of %i bytes', async (length) => {
    const path = written('weights.npy', safetensorsFile({}, Buffer.alloc(0), length - 2));
    expect(await np.load(path)).toEqual({});
  });

  test('may have a type that arrays lack, if it is left out', async () => {
    const header = { w: entry('F8_E4M3', [2], 0, 2), scale: entry('U8', [], 2, 3) };
    const path = fileOf(header, Buffer.of(1, 2, 3));
    await expectRefusal(path, /in "w", the elements are "F8_E4M3".*names/, 'UNSUPPORTED');
    expect(await (await np.load(path, { names: ['scale'] })).scale.item()).toBe(3);
    await expect(np.load(path, { names: ['toString'] })).rejects.toThrow(
      `Each name must be that of an array in ${path} ("w", "scale"), but got "toString"`,
    );
  });

  test.each([
    [{ dtype: { toString: 1 } }, /entry for "w" is malformed/],
    [{ data_offsets: [0.5, 24.5] }, /entry for "w" is malformed/],
    [{ data_offsets: [8192, 0] }, /entry for "w" is malformed/],
    [{ shape: '2,3' }, /entry for "w" is malformed/],
    [{ shape: [-2, -3] }, /entry for "w" is malformed/],
    [{ shape: [2, 4] }, /needs 32 bytes, but the header gives it 24/],
    [{ shape: [2 ** 40, 2 ** 40] }, /larger than any file/],
    [{ shape: [2 ** 40], data_offsets: [8192, 8192 + 2 ** 42] }, /only 8216 are there/],
    [{ data_offsets: [8188, 8212] }, /overlap/],
    [{ shape: [5], data_offsets: [8196, 8216] }, /follow a gap/],
    [{ shape: [5], data_offsets: [8192, 8212] }, /last 4 bytes belong to no tensor/],
  ])('are refused with %j in an entry', async (change, cause) => {
    const w = { ...entry('F32', [2, 3], 8192, 8216), ...change };
    await expectRefusal(fileOf({ a: entry('U8', [8192], 0, 8192), w }, Buffer.alloc(8216)), cause);
  });
});
