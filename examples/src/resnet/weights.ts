// Turns torchvision's parameters into those that the GPU runs: folded, channels last, in fp16.
import type { DeviceArray, Kernel } from '@warpline/cuda';
import { type Checkpoint, onHost, type Tensor } from './checkpoint.ts';

const EPSILON = 1e-5;

/** Tensor cores want channels in fours, so the image gets a fourth that is all zeros. */
export const IMAGE_CHANNELS = 4;
export const CLASSES = 1000;

/** A convolution, and what is done to the output of each filter. */
export interface Filters {
  /** [filters, channels, height, width], as torchvision stores the weights. */
  readonly shape: readonly [number, number, number, number];
  readonly weights: Tensor;
  readonly scales: Float32Array;
  readonly bias: Float32Array;
}

/**
 * A convolution and the batch norm after it, as one convolution. With fixed statistics, batch norm
 * scales and shifts each filter's output, so the scale can go into the weights.
 */
export function foldBatchNorm(
  checkpoint: Checkpoint,
  [convolution, norm]: readonly [string, string],
  [filters, channels, window]: readonly [number, number, number],
): Filters {
  const shape = [filters, channels, window, window] as const;
  const weights = checkpoint(`${convolution}.weight`, shape);
  const [gamma, beta, mean, variance] = ['weight', 'bias', 'running_mean', 'running_var'].map(
    (name) => onHost(checkpoint(`${norm}.${name}`, [filters])),
  ) as [Float32Array, Float32Array, Float32Array, Float32Array];
  const scales = gamma.map((value, at) => value / Math.sqrt((variance[at] as number) + EPSILON));
  const bias = beta.map((value, at) => value - (scales[at] as number) * (mean[at] as number));
  return { shape, weights, scales, bias };
}

/** The last layer, as a convolution over a single pixel. */
export function classifier(checkpoint: Checkpoint, features: number): Filters {
  return {
    shape: [CLASSES, features, 1, 1],
    weights: checkpoint('fc.weight', [CLASSES, features]),
    scales: new Float32Array(CLASSES).fill(1),
    bias: onHost(checkpoint('fc.bias', [CLASSES])),
  };
}

/** Scales, reorders and rounds the weights on the GPU, where 25 million of them take no time. */
export function uploadWeights(
  fold: Kernel,
  { shape, weights, scales }: Filters,
): DeviceArray<'f16'> {
  const gpu = fold.module.context;
  const [filters, channels, height, width] = shape;
  const [taps, padded] = [height * width, Math.max(channels, IMAGE_CHANNELS)];
  using stored =
    weights instanceof Float32Array ? gpu.from(weights) : (weights.view(0) as DeviceArray);
  using factors = gpu.from(scales);
  const folded = gpu.alloc('f16', filters * taps * padded);
  fold.launch({ threads: folded.length }, filters, channels, taps, padded, stored, factors, folded);
  return folded;
}
