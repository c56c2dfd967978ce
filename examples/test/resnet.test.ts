import { execFile, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { createArrays } from '@warpline/array';
import { createContext } from '@warpline/cuda';
import { createDevice } from '@warpline/occa';
import { assertClose, randomBytes, randomFloats, runNode } from '@warpline/testkit';
import { describeBackends, describeWith, needs, type Requirement } from '@warpline/testkit/vitest';
import sharp from 'sharp';
import { afterAll, describe, expect, test } from 'vitest';
import * as exact from '../../packages/cudnn/test/reference.ts';
import { type Checkpoint, onHost } from '../dist/resnet/checkpoint.js';
import { loadImage } from '../dist/resnet/image.js';
import { resnet50 } from '../dist/resnet/layers.js';
import { loadCheckpoint } from '../dist/resnet/load-checkpoint.js';
import { loadNetwork } from '../dist/resnet/network.js';
import { seededWeights } from '../dist/resnet/seeded-weights.js';
import { IMAGE_RUN, OUTPUT_RUN, overRuns } from '../dist/resnet/stem.js';
import { foldBatchNorm } from '../dist/resnet/weights.js';

const pathOf = (file: string): string => fileURLToPath(new URL(`../${file}`, import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'resnet-'));
afterAll(() => rmSync(folder, { recursive: true }));

const onGpu = [needs.gpu, needs.cudnn, needs.cublas, needs.nvrtc];
const FIND_MODULES =
  'import importlib.util as u; exit(not (u.find_spec("torchvision") and u.find_spec("safetensors")))';
const pytorch: Requirement = {
  optionalInCi: true,
  missing:
    spawnSync('python3', ['-c', FIND_MODULES]).status === 0
      ? undefined
      : 'torchvision and safetensors',
};

function relativeError(actual: Float32Array, expected: Float32Array | Float64Array): number {
  expect(actual).toHaveLength(expected.length);
  const norm = (values: ArrayLike<number>): number =>
    Math.sqrt(Array.from(values).reduce((sum, value) => sum + value ** 2, 0));
  return norm(actual.map((value, at) => value - expected[at])) / norm(expected);
}

/** The network in fp64, with batch norm unfolded. `image` is [size, size, 3]. */
function exactLogits(checkpoint: Checkpoint, image: Float32Array, size: number): Float64Array {
  const load = (name: string, ...shape: number[]): exact.Host => ({
    shape,
    values: Float64Array.from(checkpoint(name, shape)),
  });
  const relu = (x: exact.Host): exact.Host => ({
    ...x,
    values: x.values.map((value) => Math.max(value, 0)),
  });
  const layer = (
    x: exact.Host,
    convolution: string,
    norm: string,
    filters: number,
    window: number,
    stride = 1,
  ): exact.Host => {
    const y = exact.convolution(
      x,
      load(`${convolution}.weight`, filters, x.shape[1], window, window),
      { stride, padding: (window - 1) / 2 },
    );
    const statistics = ['weight', 'bias', 'running_mean', 'running_var'].map((name) => ({
      ...load(`${norm}.${name}`, filters),
      shape: [filters, 1, 1],
    }));
    return exact.map(
      (value, gamma, beta, mean, variance) =>
        (gamma * (value - mean)) / Math.sqrt(variance + 1e-5) + beta,
      y,
      ...statistics,
    );
  };
  let x = exact.build(
    [1, 3, size, size],
    ([, channel, row, column]) => image[3 * (row * size + column) + channel],
  );
  x = exact.pool(relu(layer(x, 'conv1', 'bn1', 64, 7, 2)), {
    mode: 'max',
    window: [3, 3],
    stride: 2,
    padding: 1,
  });
  for (const [stage, blocks] of [3, 4, 6, 3].entries()) {
    for (let block = 0; block < blocks; block++) {
      const [name, width, stride] = [
        `layer${stage + 1}.${block}`,
        64 << stage,
        stage && !block ? 2 : 1,
      ];
      let y = relu(layer(x, `${name}.conv1`, `${name}.bn1`, width, 1));
      y = relu(layer(y, `${name}.conv2`, `${name}.bn2`, width, 3, stride));
      y = layer(y, `${name}.conv3`, `${name}.bn3`, 4 * width, 1);
      if (block === 0)
        x = layer(x, `${name}.downsample.0`, `${name}.downsample.1`, 4 * width, 1, stride);
      x = relu(exact.map((a, b) => a + b, x, y));
    }
  }
  const scores = exact.convolution(exact.reduce('mean', x, [2, 3]), {
    ...load('fc.weight', 1000, 2048),
    shape: [1000, 2048, 1, 1],
  });
  const bias = checkpoint('fc.bias', [1000]);
  return scores.values.map((value, at) => value + bias[at]);
}

describeWith("The ResNet example's checkpoint", [needs.compiler], () => {
  test.each(['f16', 'bf16', 'f32', 'f64'] as const)('gives %s as f32', async (dtype) => {
    using device = await createDevice({ mode: 'Serial' });
    using np = await createArrays({ device });
    const path = join(folder, `${dtype}.safetensors`);
    const values = Float32Array.from({ length: 2000 }, (_, at) => (at % 200) / 8);
    await np.scope(() => {
      const bias = np.asarray(values, { dtype });
      return np.save(path, { w: bias.reshape([2, 1000]), bias, steps: np.asarray(7n) });
    });
    {
      using checkpoint = await loadCheckpoint(device, path);
      expect(onHost(checkpoint('w', [2, 1000]))).toEqual(values);
      expect(checkpoint('bias', [2000])).toEqual(values);
      expect(() => checkpoint('w', [3, 2])).toThrow('w has the shape [2,1000], not [3,2]');
      expect(() => checkpoint('v', [2, 3])).toThrow('no tensor v');
      expect(() => checkpoint('steps', [])).toThrow('steps holds I64, which is no floating-point');
    }
    expect(device.allocatedBytes).toBe(0);
    truncateSync(path, 400);
    await expect(loadCheckpoint(device, path)).rejects.toThrow('cut short');
  });
});

describe('The ResNet example', () => {
  test("has ResNet-50's layers and parameters", () => {
    let parameters = 0;
    const counting: Checkpoint = (name, shape) => {
      const values = new Float32Array(shape.reduce((total, size) => total * size));
      if (!name.includes('running_')) parameters += values.length;
      return values;
    };
    const { layers } = resnet50(counting, 3, 224);
    expect(parameters).toBe(25_557_032);
    expect(layers).toHaveLength(56);
    expect(layers.at(-3)?.descriptor.shape).toEqual([3, 2048, 7, 7]);
    expect(layers.at(-1)?.descriptor.shape).toEqual([3, 1000, 1, 1]);
  });

  test('has a first layer that is the same over runs of pixels', () => {
    const filters = foldBatchNorm(seededWeights, ['conv1', 'bn1'], [64, 3, 7]);
    const [height, width] = [9, 3 * IMAGE_RUN];
    const pixel = (channel, row, column) => Math.sin(channel + 5 * row + 61 * column);
    const host = ({ shape, weights }) => ({ shape, values: Float64Array.from(weights) });
    const image = exact.build([1, 3, height, width], ([, ...at]) => pixel(...at));
    const plain = exact.convolution(image, host(filters), { stride: 2, padding: 3 });
    const runs = exact.build([1, 4 * IMAGE_RUN, height, 3], ([, channel, row, run]) =>
      pixel(channel % 4, row, run * IMAGE_RUN + (channel >> 2)),
    );
    const wide = exact.convolution(runs, host(overRuns(filters)), {
      stride: [2, 1],
      padding: [3, 1],
    });
    const unpacked = exact.build(plain.shape, ([, filter, row, column]) => {
      const plane = (column % OUTPUT_RUN) * 64 + filter;
      return wide.values[(plane * 5 + row) * 3 + Math.floor(column / OUTPUT_RUN)];
    });
    assertClose(unpacked.values, plain.values, { absolute: 1e-12 });
  });

  test('crops and normalises a picture, with alpha or in grey', async () => {
    const plain = sharp({
      create: { width: 500, height: 300, channels: 4, background: '#ff3300' },
    });
    const image = await loadImage(await plain.clone().png().toBuffer());
    expect(image).toHaveLength(224 * 224 * 3);
    assertClose(image.subarray(-3), [0.515 / 0.229, -0.256 / 0.224, -0.406 / 0.225], {
      relative: 1e-6,
    });
    expect(await loadImage(await plain.toColourspace('b-w').png().toBuffer())).toHaveLength(
      224 * 224 * 3,
    );
  });
});

const SMALL = 48;
const smallImage = randomFloats(SMALL * SMALL * 3).map((value) => 2 * value);
let smallLogits: Float64Array | undefined;

describeBackends('ResNet-50 with seeded weights', onGpu, (backend) => {
  test('matches fp64 on a small image', async () => {
    await using gpu = await createContext({ backend });
    using network = await loadNetwork(gpu, seededWeights, { size: SMALL });
    smallLogits ??= exactLogits(seededWeights, smallImage, SMALL);
    expect(relativeError(await network.classify(smallImage), smallLogits)).toBeLessThan(1e-2);
  });

  test('gives the same from a file of those weights', async () => {
    await using gpu = await createContext({ backend });
    using np = await createArrays({ device: gpu });
    const path = join(folder, 'seeded.safetensors');
    await np.scope(() => {
      const arrays = {};
      const recording: Checkpoint = (name, shape) => {
        const values = seededWeights(name, shape);
        arrays[name] = np.asarray(values, { shape });
        return values;
      };
      resnet50(recording, 1, SMALL);
      return np.save(path, arrays);
    });
    const loading = loadCheckpoint(gpu, path);
    using network = await loadNetwork(gpu, loading, { size: SMALL });
    (await loading)[Symbol.dispose]();
    smallLogits ??= exactLogits(seededWeights, smallImage, SMALL);
    expect(relativeError(await network.classify(smallImage), smallLogits)).toBeLessThan(1e-2);
  });

  test('prints five classes for a picture', async () => {
    const picture = join(folder, `${backend}.jpg`);
    writeFileSync(
      picture,
      await sharp(randomBytes(40 * 30 * 3), { raw: { width: 40, height: 30, channels: 3 } })
        .jpeg()
        .toBuffer(),
    );
    const outcome = await runNode([pathOf('dist/resnet/main.js'), picture], {
      env: { WARPLINE_BACKEND: backend },
    });
    expect(outcome).toMatchObject({ status: 0, stderr: '' });
    expect(outcome.stdout).toMatch(
      /seeded random.*\n.*one graph of \d+ nodes\n( *[\d.]+% {2}\w.* \(class \d+\)\n){5}$/,
    );
  });
});

let reference: Promise<unknown> | undefined;

describeBackends("ResNet-50 from torchvision's file", [...onGpu, pytorch], (backend) => {
  for (const [batch, tune] of [
    [1, false],
    [64, false],
    [1, true],
    [64, true],
  ] as const) {
    test(`matches PyTorch's fp32 at batch ${batch}${tune ? ', tuned' : ''}`, async () => {
      reference ??= promisify(execFile)('python3', [
        pathOf('src/resnet/pytorch_reference.py'),
        folder,
      ]);
      await reference;
      await using gpu = await createContext({ backend });
      using weights = await loadCheckpoint(gpu, join(folder, 'resnet50.safetensors'));
      using expected = await loadCheckpoint(gpu, join(folder, 'expected.safetensors'));
      using network = await loadNetwork(gpu, weights, { batch, tune });
      const logits = await network.classify(
        onHost(expected('images', [64, 224, 224, 3])).subarray(0, batch * 224 * 224 * 3),
      );
      const wanted = onHost(expected('logits', [64, 1000]));
      const row = (all: Float32Array, at: number): Float32Array =>
        all.subarray(1000 * at, 1000 * (at + 1));
      const worst = Math.max(
        ...Array.from({ length: batch }, (_, at) =>
          relativeError(row(logits, at), row(wanted, at)),
        ),
      );
      console.log(
        `${backend}, batch ${batch}${tune ? ', tuned' : ''}: the worst image's relative error is ${worst.toExponential(2)}`,
      );
      expect(worst).toBeLessThan(1e-2);
      // The images are told apart by far more than the tolerance, so it does test the whole network.
      expect(relativeError(row(wanted, 1), row(wanted, 0))).toBeGreaterThan(5e-2);
    });
  }
});
