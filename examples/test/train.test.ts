import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type Arrays, createArrays } from '@warpline/array';
import { Dice, pytorchPath, runNode } from '@warpline/testkit';
import { describeBackends, describeWith, needs } from '@warpline/testkit/vitest';
import sharp from 'sharp';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { adamW, initialState, scheduleAt } from '../dist/train/adamw.js';
import { loadRun } from '../dist/train/checkpoint.js';
import { lossAndGradients, mapValues, weightShapes } from '../dist/train/model.js';
import { drawBatch, readText } from '../dist/train/text.js';

const MAIN = join(import.meta.dirname, '../dist/train/main.js');
const REFERENCE = join(import.meta.dirname, '../src/train/pytorch_reference.py');
const ON_CPU = { CUDA_VISIBLE_DEVICES: '' };
const TINY = '--layers 1 --heads 2 --width 16 --context 8 --batch 8 --rate 0.02'.split(' ');

const folder = mkdtempSync(join(tmpdir(), 'warpline train '));
afterAll(() => rmSync(folder, { recursive: true }));

const dice = new Dice(1);
const word = () => dice.pick(['warp', 'weft', 'thread', 'loom', 'café', 'spindle', 'shuttle']);
const TEXT = Array.from({ length: 500 }, () => `${dice.some(3, 9, word).join(' ')}.\n`).join('');
const write = (name: string, data: string | Uint8Array): string => {
  writeFileSync(join(folder, name), data);
  return join(folder, name);
};
const textPath = write('text.txt', TEXT);
const checkpointIn = (out: string) => join(folder, out, 'checkpoint.safetensors');

const run = (args: string[], env: object = ON_CPU) =>
  runNode([MAIN, ...args], { env: { INIT_CWD: folder, ...env } });

async function train(out: string, steps: number, args: string[], env?: object): Promise<string> {
  const outcome = await run(['text.txt', '--out', out, '--steps', `${steps}`, ...args], env);
  expect(outcome).toMatchObject({ status: 0, stderr: '' });
  return outcome.stdout;
}

/** Trains for 20 steps, and so does PyTorch from the same weights and batches. Gives what was printed. */
async function followPyTorch(out: string, args: string[], env: object): Promise<string> {
  using np = await createArrays({ device: 'cpu', dtype: 'f32' });
  await train(out, 0, [...args, '--sample', '0'], env);
  const { settings } = await loadRun(np, checkpointIn(out));
  const first = write(`${out}.safetensors`, readFileSync(checkpointIn(out)));
  const text = await readText(textPath);
  const steps = Array.from({ length: 20 }, (_, at) => drawBatch(np, text, settings, at + 1));
  const batches = join(folder, `${out}.npy`);
  await np.save(batches, np.stack(steps));
  const [printed, reference] = await Promise.all([
    train(out, 20, ['--rate', '0.002'], env),
    promisify(execFile)(pytorchPath, [REFERENCE, first, batches, '0.002']),
  ]);
  const expected: number[] = JSON.parse(reference.stdout);
  const { losses } = await loadRun(np, checkpointIn(out));
  const errors = expected.map((loss, at) => Math.abs(losses[at] / loss - 1));
  console.log(`${out}: loss ${losses[0]} to ${losses[19]}, off by up to ${Math.max(...errors)}`);
  expect([losses.length, expected.length]).toEqual([20, 20]);
  expect(Math.max(...errors)).toBeLessThan(1e-5);
  expect(losses[19]).toBeLessThan(0.95 * losses[0]);
  return printed;
}

test.each([
  ['a byte order mark', `\uFEFF${TEXT}`],
  ['CRLF', TEXT.replaceAll('\n', '\r\n')],
  ['CR', TEXT.replaceAll('\n', '\r')],
  ['accents apart from their letters', TEXT.normalize('NFD')],
])('a text with %s gives the same bytes', async (_, variant) => {
  expect(Buffer.from(await readText(write('variant.txt', variant))).toString()).toBe(TEXT);
});

test.each([
  ['UTF-16', Buffer.from(`\uFEFF${TEXT}`, 'utf16le')],
  ['UTF-16 with no mark', Buffer.from('plain', 'utf16le')],
  ['Latin-1', Buffer.from(TEXT, 'latin1')],
])('a text in %s is refused', async (_, bytes) => {
  await expect(readText(write('variant.txt', bytes))).rejects.toThrow(/not text in UTF-8/);
});

describeWith('training on the CPU', [needs.compiler], () => {
  let np: Arrays;
  beforeAll(async () => {
    np = await createArrays({ device: 'cpu' });
  });
  afterAll(() => np.dispose());

  test('each gradient agrees with finite differences', async () => {
    const sizes = { layers: 2, heads: 2, width: 6, context: 5 };
    const random = np.random.generator(3);
    const draw = () =>
      mapValues(weightShapes(sizes), (shape) => random.normal(shape, { std: 0.5 }));
    const [weights, directions] = [draw(), draw()];
    // So few bytes that they repeat, and the gradients of their embeddings must add up.
    const batch = random.integers([3, 6], { high: 5, dtype: 'i32' });
    await np.evaluate(weights, directions, batch);
    const compute = np.jit((at) => lossAndGradients(np, sizes, at, batch));
    const resultAt = (at: typeof weights) => np.scope(() => compute(at));
    const { gradients } = await resultAt(weights);
    for (const [name, direction] of Object.entries(directions)) {
      const lossAt = async (by: number) => {
        const moved = direction.multiply(by).add(weights[name]);
        return (await resultAt({ ...weights, [name]: moved })).loss.item();
      };
      const slope = ((await lossAt(1e-6)) - (await lossAt(-1e-6))) / 2e-6;
      const computed = await gradients[name].multiply(direction).sum().item();
      expect(Math.abs(computed / slope - 1), name).toBeLessThan(1e-6);
    }
  });

  test('AdamW clips, warms up, corrects its means and decays only matrices', async () => {
    let state = initialState(np, { matrix: np.asarray([[2]]), gain: np.asarray([1]) });
    const expected = [2, 1].map((weight) => ({ weight, mean: 0, square: 0 }));
    for (let step = 1; step <= 12; step++) {
      const slopes = [Math.sin(step), Math.cos(3 * step)];
      const gradients = { matrix: np.asarray([[slopes[0]]]), gain: np.asarray([slopes[1]]) };
      state = adamW(np, state, gradients, np.asarray(scheduleAt(step, 0.1)));
      await np.evaluate(state);
      const rate = Math.min(step / 100, 0.1);
      for (const [at, each] of expected.entries()) {
        const slope = slopes[at] / Math.max(Math.hypot(...slopes) + 1e-6, 1);
        each.mean += 0.1 * (slope - each.mean);
        each.square += 0.01 * (slope ** 2 - each.square);
        if (at === 0) each.weight *= 1 - 0.1 * rate;
        const spread = Math.sqrt(each.square / (1 - 0.99 ** step)) + 1e-8;
        each.weight -= (rate * each.mean) / (1 - 0.9 ** step) / spread;
      }
    }
    expect([await state.weights.matrix.item(), await state.weights.gain.item()]).toEqual(
      expected.map(({ weight }) => expect.closeTo(weight, 12)),
    );
  });

  test('it learns, draws its loss, and a resumed run ends as an unbroken one', async () => {
    const printed = await train('whole', 150, TINY);
    expect(printed).toMatch(
      /Step 150\/150: loss [\d.]+, .* ms a step\n.*Wrote .*\n\n.*\b(warp|loom)\b/s,
    );
    await train('parts', 60, [...TINY, '--sample', '0']);
    expect(await train('parts', 90, ['--rate', '0.02', '--sample', '0'])).toMatch(/after step 60/);
    expect(readFileSync(checkpointIn('parts')).equals(readFileSync(checkpointIn('whole')))).toBe(
      true,
    );

    const { losses } = await loadRun(np, checkpointIn('whole'));
    expect([losses.length, losses[0]]).toEqual([150, expect.closeTo(Math.log(256), 0)]);
    expect(losses[149]).toBeLessThan(1.2);
    const chart = readFileSync(join(folder, 'parts/loss.svg'));
    expect(await sharp(chart).metadata()).toMatchObject({ format: 'svg', width: 740 });
    const heights = Array.from(`${chart}`.matchAll(/\d,([\d.]+)/g), ([, y]) => (360 - +y) / 320);
    expect(heights).toEqual(losses.map((loss) => expect.closeTo(loss / 6, 3)));
  });

  test.skipIf(process.platform === 'win32')('Ctrl-C saves the steps so far', async () => {
    const args = [MAIN, textPath, '--out', join(folder, 'stopped'), '--steps', '9999999', ...TINY];
    const child = spawn(process.execPath, args, { env: { ...process.env, ...ON_CPU } });
    child.stdout.on('data', (text) => /Step/.test(text) && child.kill('SIGINT'));
    expect(await once(child, 'exit')).toEqual([0, null]);
    expect((await loadRun(np, checkpointIn('stopped'))).losses.length).toBeGreaterThan(0);
  });

  test('bad input is refused, and the checkpoint stays as it was', async () => {
    await train('kept', 0, [...TINY, '--sample', '0']);
    const before = readFileSync(checkpointIn('kept'));
    await np.save(join(folder, 'checkpoint.safetensors'), { other: np.asarray([1]) });
    for (const [args, message] of [
      [['missing.txt'], /no such file.*missing\.txt/],
      [[write('short.txt', 'short')], /has 5 bytes.*more than --context 8/],
      [['text.txt', '--width', '32'], /checkpoint has --width 16/],
      [['text.txt', '--rate', 'fast'], /--rate must be a number/],
      [['text.txt', '--out', 'new', '--heads', '5'], /--width 128 must be a multiple of --heads 5/],
      [['text.txt', '--out', '.'], /no checkpoint of this program/],
    ] as const) {
      const outcome = await run(['--out', 'kept', ...args]);
      expect(outcome).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
    }
    expect(readFileSync(checkpointIn('kept')).equals(before)).toBe(true);
  });
});

describeWith('training on the CPU, beside PyTorch', [needs.compiler, needs.pytorch], () => {
  test('the first 20 steps follow its losses', async () => {
    await followPyTorch('cpu', '--layers 2 --width 32 --context 16 --batch 8'.split(' '), ON_CPU);
  });
});

describeBackends(
  'training on a GPU',
  [needs.gpu, needs.nvrtc, needs.cublas, needs.compiler, needs.pytorch],
  (backend) => {
    test('the first 20 steps follow PyTorch’s losses', async () => {
      const printed = await followPyTorch(backend, [], { WARPLINE_BACKEND: backend });
      expect(printed).toMatch(/^Training \d+ weights .* on NVIDIA/);
    });
  },
);
