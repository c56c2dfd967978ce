// The first convolution has 4 channels, far too few to keep tensor cores busy. Neighbouring pixels of
// a row lie side by side in memory, so a run of them can pass for one pixel with more channels.
import { onHost } from './checkpoint.ts';
import { type Filters, IMAGE_CHANNELS } from './weights.ts';

export const STEM_STRIDE = 2;
/** How many pixels of the output, and of the image, make one run. */
export const OUTPUT_RUN = 4;
export const IMAGE_RUN = STEM_STRIDE * OUTPUT_RUN;
/** A run of the output needs its own run of the image, and the one on either side. */
const WIDTH = 3;

/** The same convolution from runs to runs: each filter once for each pixel of a run, shifted. */
export function overRuns({ shape, weights, scales, bias }: Filters): Filters {
  const [filters, channels, height, width] = shape;
  const wide = [OUTPUT_RUN * filters, IMAGE_RUN * IMAGE_CHANNELS, height, WIDTH] as const;
  const shifted = new Float32Array(wide[0] * wide[1] * height * WIDTH);
  const values = onHost(weights);
  for (let pixel = 0; pixel < OUTPUT_RUN; pixel++) {
    for (const [at, weight] of values.entries()) {
      const [row, plane] = [Math.floor(at / width) % height, Math.floor(at / width / height)];
      const column = IMAGE_RUN + STEM_STRIDE * pixel + (at % width) - (width >> 1);
      const filter = pixel * filters + Math.floor(plane / channels);
      const channel = (column % IMAGE_RUN) * IMAGE_CHANNELS + (plane % channels);
      const tap = row * WIDTH + Math.floor(column / IMAGE_RUN);
      shifted[(filter * wide[1] + channel) * height * WIDTH + tap] = weight;
    }
  }
  const repeated = (perFilter: Float32Array): Float32Array =>
    new Float32Array(wide[0]).map((_, at) => perFilter[at % filters] as number);
  return { shape: wide, weights: shifted, scales: repeated(scales), bias: repeated(bias) };
}
