// A tensor is an array with a shape, and cuDNN convolves one in a single call.
import { createContext } from '@warpline/cuda';
import { createCudnn, tensor } from '@warpline/cudnn';
import { check, randomFloats } from './check.ts';

using gpu = await createContext();
using cudnn = await createCudnn(gpu);

const [height, width] = [12, 20];
const [pixels, taps] = [randomFloats(height * width), randomFloats(3 * 3)];
using image = tensor(gpu.from(pixels), [1, 1, height, width]); // batch, channels, then space
using weights = tensor(gpu.from(taps), [1, 1, 3, 3]);
using filtered = await cudnn.convolution(image, weights, { padding: 1 });

const pixelAt = (y: number, x: number): number =>
  x >= 0 && x < width ? (pixels[y * width + x] ?? 0) : 0;
const expected = pixels.map((_, at) => {
  const [y, x] = [Math.floor(at / width), at % width];
  return taps.reduce(
    (sum, tap, i) => sum + tap * pixelAt(y + Math.floor(i / 3) - 1, x + (i % 3) - 1),
    0,
  );
});
check('A convolution', await filtered.array.read(), expected, 1e-4);
