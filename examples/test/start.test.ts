import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Arrays, createArrays } from '@warpline/array';
import { randomBytes, runNode } from '@warpline/testkit';
import { describeBackends, describeWith, needs } from '@warpline/testkit/vitest';
import sharp from 'sharp';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { drawCentres, kMeans, nearest } from '../dist/colours/k-means.js';
import { reduceColours } from '../dist/colours/reduce-colours.js';
import { readPicture } from '../dist/picture.js';

const folder = mkdtempSync(join(tmpdir(), 'warpline start '));
afterAll(() => rmSync(folder, { recursive: true }));

const NO_GPU = { CUDA_VISIBLE_DEVICES: '' };
const start = (args: string[], env: object = NO_GPU) =>
  runNode([join(import.meta.dirname, '../dist/start.js'), ...args], {
    env: { INIT_CWD: folder, ...env },
  });

type Point = number[];

const rowsOf = (bytes: Uint8Array, width: number): Point[] =>
  Array.from({ length: bytes.length / width }, (_, at) => [
    ...bytes.subarray(width * at, width * (at + 1)),
  ]);
const distinct = (points: Point[]): number => new Set(points.map(String)).size;

function nearestOf(centres: Point[], point: Point): number {
  const gaps = centres.map((centre) =>
    centre.reduce((sum, x, at) => sum + (x - point[at]) ** 2, 0),
  );
  return gaps.indexOf(Math.min(...gaps));
}

const roundToEven = (x: number): number => (x % 1 === 0.5 ? 2 * Math.round(x / 2) : Math.round(x));

function plainKMeans(points: Point[], centres: Point[], rounds = 1) {
  const labels = points.map((point) => nearestOf(centres, point));
  const moved = centres.map((centre, label) => {
    const own = points.filter((_, at) => labels[at] === label);
    const mean = (axis: number) => own.reduce((sum, point) => sum + point[axis], 0) / own.length;
    return own.length > 0 ? centre.map((_, axis) => roundToEven(mean(axis))) : centre;
  });
  if (`${moved}` === `${centres}` || rounds === 50) return { centres: moved, rounds };
  return plainKMeans(points, moved, rounds + 1);
}

describeWith('k-means', [needs.compiler], () => {
  let np: Arrays;
  beforeAll(async () => {
    np = await createArrays({ device: 'cpu' });
  });
  afterAll(() => np.dispose());
  const arrayOf = (points: Point[]) => np.asarray(points, { dtype: 'i32' });
  const pictureOf = (pixels: Point[]) => ({
    width: pixels.length,
    height: 1,
    pixels: Uint8Array.from(pixels.flat()),
  });
  const points = rowsOf(randomBytes(3 * 2000), 3);

  test('ends where plain JavaScript does, and leaves an empty cluster in place', async () => {
    const first = [...points.slice(0, 5), [2000, 2000, 2000]];
    const { centres, rounds } = await kMeans(np, arrayOf(points), arrayOf(first));
    expect({ centres: await centres.toArray(), rounds }).toEqual(plainKMeans(points, first));
    expect(rounds).toBeGreaterThan(5);
  });

  test('stores no table of distances', async () => {
    const { workspaceBytes } = await np.explain(nearest(np, arrayOf(points), arrayOf(points)));
    expect(workspaceBytes).toBeLessThan(points.length ** 2);
  });

  test('starts from distinct points, which the seed decides', { tags: 'long' }, async () => {
    const draw = async (seed: number) =>
      (await drawCentres(np, arrayOf(points), 6, seed)).toArray();
    const centres = (await draw(1)) as Point[];
    expect(points).toEqual(expect.arrayContaining(centres));
    expect(distinct(centres)).toBe(6);
    expect(await draw(1)).toEqual(centres);
    expect(await draw(2)).not.toEqual(centres);
  });

  test('repaints as plain JavaScript does, by the visible pixels alone', {
    tags: 'long',
  }, async () => {
    const pixels = points.map((rgb, at) => (at % 3 ? [...rgb, 1 + (at % 255)] : [255, 0, 255, 0]));
    const visible = points.filter((_, at) => at % 3);
    const first = await drawCentres(np, arrayOf(visible), 6, 4);
    const { centres } = plainKMeans(visible, (await first.toArray()) as Point[]);
    const { picture, palette } = await reduceColours(np, pictureOf(pixels), 6, 4);
    expect(rowsOf(picture.pixels, 4)).toEqual(
      pixels.map((rgba) => [...centres[nearestOf(centres, rgba)], rgba[3]]),
    );
    expect(palette.reduce((sum, { share }) => sum + share, 0)).toBeCloseTo(1, 12);
  });

  test.each([1, 3])('leaves a picture of %i pixels as it is', { tags: 'long' }, async (count) => {
    const given = pictureOf(points.slice(0, count).map((rgb) => [...rgb, 255]));
    const { picture, palette } = await reduceColours(np, given, 6, 1);
    expect([picture, palette.length]).toEqual([given, count]);
  });

  test('refuses a picture with nothing to see', async () => {
    const clear = pictureOf([[1, 2, 3, 0]]);
    await expect(reduceColours(np, clear, 6, 1)).rejects.toThrow('wholly transparent');
  });
});

test.each([
  [['notes.jpg'], /^Cannot read .*notes\.jpg as a picture/],
  [['missing.png'], /^Cannot read .*missing\.png as a picture/],
  [['a.png', 'b.png'], /^Give one picture at most/],
  [['--colours', '0'], /^--colours must be a whole number from 1 to 256, not "0"/],
  [['--seed', '1.5'], /^--seed must be a whole number/],
  [['--out', 'notes.jpg'], /^Cannot write to the folder .*notes\.jpg/],
  [['--fast'], /^Unknown option '--fast'/],
])('start %j is refused', async (args, message) => {
  writeFileSync(join(folder, 'notes.jpg'), 'not a picture');
  expect(await start(args)).toEqual({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching(message),
  });
});

describeWith('start, with no GPU in sight', [needs.compiler], () => {
  test('draws a picture, and repaints it in eight colours', { tags: 'long' }, async () => {
    const stdout = expect.stringMatching(
      /^Computing on the CPU: .*\n {2}No GPU.*\nk-means.*\n( {2}#\w{6} .*%\n){8}Wrote/,
    );
    expect(await start([])).toEqual({ status: 0, stdout, stderr: '' });
    const { pixels } = await readPicture(join(folder, 'out/sunset-8-colours.png'));
    expect(distinct(rowsOf(pixels, 4))).toBe(8);
    expect(existsSync(join(folder, 'out/sunset.png'))).toBe(true);
  });

  test('keeps a grey picture grey', { tags: 'long' }, async () => {
    const raw = { width: 37, height: 23, channels: 1 } as const;
    await sharp(randomBytes(37 * 23), { raw })
      .toColourspace('b-w')
      .toFile(join(folder, 'my photo.jpg'));
    expect(await start(['my photo.jpg', '--colours', '3', '--out', 'a/b'])).toMatchObject({
      status: 0,
    });
    const { width, pixels } = await readPicture(join(folder, 'a/b/my photo-3-colours.png'));
    expect([width, distinct(rowsOf(pixels, 4))]).toEqual([37, 3]);
    expect(rowsOf(pixels, 4).every(([r, g, b]) => r === g && g === b)).toBe(true);
  });
});

describeBackends('start, on the GPU', [needs.gpu, needs.nvrtc, needs.compiler], (backend) => {
  test('paints just what the CPU does', async () => {
    const outcome = await start(['--out', backend], { WARPLINE_BACKEND: backend });
    expect(outcome).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/^Computing on the GPU/),
    });
    await start(['--out', 'cpu']);
    const [onGpu, onCpu] = await Promise.all(
      [backend, 'cpu'].map((out) => readPicture(join(folder, out, 'sunset-8-colours.png'))),
    );
    expect(Buffer.compare(onGpu.pixels, onCpu.pixels)).toBe(0);
  });
});
