import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { randomBytes, runNode } from '@warpline/testkit';
import { describeBackends, describeWith, needs } from '@warpline/testkit/vitest';
import sharp from 'sharp';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { readPicture } from '../dist/picture.js';

let folder: string;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'warpline kernels '));
});
afterEach(() => rmSync(folder, { recursive: true }));

const run = (program, args, env = {}) =>
  runNode([join(import.meta.dirname, '../dist', program), ...args], {
    env: { INIT_CWD: folder, ...env },
  });
const noise = () =>
  sharp(randomBytes(37 * 23 * 3), { raw: { width: 37, height: 23, channels: 3 } });

test.each([
  ['a grey PNG', () => noise().toColourspace('b-w').png(), 37],
  ['a 16-bit PNG', () => noise().toColourspace('rgb16').png(), 37],
  ['a PNG with a palette', () => noise().png({ palette: true }), 37],
  ['a CMYK JPEG', () => noise().toColourspace('cmyk').jpeg(), 37],
  ['a JPEG on its side', () => noise().withMetadata({ orientation: 6 }).jpeg(), 23],
])('%s is read as upright RGBA', async (_, make, width) => {
  await make().toFile(join(folder, 'picture'));
  const picture = await readPicture(join(folder, 'picture'));
  expect([picture.width, picture.pixels.length, picture.pixels[3]]).toEqual([
    width,
    37 * 23 * 4,
    255,
  ]);
});

test('a file that is no picture is named in the error', async () => {
  writeFileSync(join(folder, 'notes.jpg'), 'not a picture');
  expect(await run('kernels.js', ['notes.jpg'])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^Cannot read .*notes\.jpg as a picture/),
  });
});

describeWith('with no GPU in sight', [needs.compiler], () => {
  const env = { CUDA_VISIBLE_DEVICES: '' };

  test('kernels solves the heat equation', { tags: 'long' }, async () => {
    expect(await run('kernels.js', [], env)).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/^No CUDA/),
    });
    expect(readdirSync(join(folder, 'out'))).toEqual(['heat.png']);
  });

  test('a picture is refused, and not ignored', async () => {
    await noise().toFile(join(folder, 'photo.png'));
    expect(await run('kernels.js', ['photo.png'], env)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('needs an NVIDIA GPU'),
    });
  });
});

describeBackends('on the GPU', [needs.gpu, needs.nvrtc], (backend) => {
  const env = { WARPLINE_BACKEND: backend };

  test.each([
    [['my photo.jpg'], 37],
    [[], 960],
  ])('kernels %j filters a picture', async (args, width) => {
    await noise().toFile(join(folder, 'my photo.jpg'));
    expect(await run('kernels.js', args, env)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining(`the ${backend} backend`),
    });
    expect(await sharp(join(folder, 'out/filtered.png')).metadata()).toMatchObject({ width });
  });

  test('saxpy runs', async () => {
    const stdout = `${backend} Float32Array(3) [ 2, 4, 6 ]\nffi Float32Array(3) [ 4, 8, 12 ]\n`;
    expect(await run('saxpy.js', [], env)).toEqual({ status: 0, stdout, stderr: '' });
  });
});
