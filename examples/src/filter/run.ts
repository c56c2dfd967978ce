// Filters a picture with a kernel whose device function is compiled apart and JIT-linked.
import { join } from 'node:path';
import {
  type Context,
  compile,
  type DeviceArray,
  type Module,
  type ObjectCode,
} from '@warpline/cuda';
import { type Picture, writePicture } from '../picture.ts';
import { settings, smoothOnCpu } from './reference.ts';

/** Half a level for rounding to a byte, and a hundredth for single precision. */
const TOLERANCE = 0.51;

async function buildFilter(gpu: Context): Promise<Module> {
  const compilePart = (name: string): Promise<ObjectCode> =>
    compile(
      { file: new URL(`../../src/filter/${name}`, import.meta.url) },
      { arch: gpu.device.arch, backend: gpu.backend, relocatable: true, defines: settings },
    );
  using linker = gpu.createLinker();
  for (const part of await Promise.all(['smooth.cu', 'weight.cu'].map(compilePart)))
    linker.add(part);
  const linked = await linker.complete();
  console.log(`Linked smooth.cu with weight.cu in ${linked.wallTimeMs.toFixed(1)} ms.`);
  return await gpu.load(linked);
}

async function smoothOnGpu(gpu: Context, { width, height, pixels }: Picture): Promise<Uint8Array> {
  using module = await buildFilter(gpu);
  const smooth =
    module.kernel<
      [width: number, height: number, input: DeviceArray<'u8'>, output: DeviceArray<'u8'>]
    >('smooth');
  using input = await gpu.upload(pixels);
  using output = gpu.alloc('u8', pixels.length);
  using start = gpu.createEvent().record();
  smooth.launch({ threads: [width, height] }, width, height, input, output);
  using end = gpu.createEvent().record();
  const result = await output.read();
  console.log(
    `Filtered ${width}×${height} pixels in ${end.millisecondsSince(start).toFixed(2)} ms on ` +
      `${gpu.device.name}, through the ${gpu.backend.name} backend.`,
  );
  return result;
}

/** Filters the picture, checks every byte against the CPU, and writes `filtered.png`. */
export async function runFilter(
  gpu: Context,
  picture: Picture,
  outputDirectory: string,
): Promise<void> {
  const pixels = await smoothOnGpu(gpu, picture);
  const expected = smoothOnCpu(picture);
  const worst = expected.reduce(
    (most, value, index) => Math.max(most, Math.abs(value - (pixels[index] as number))),
    0,
  );
  if (!(worst <= TOLERANCE))
    throw new Error(`The GPU's picture differs from the CPU's by ${worst} levels`);
  console.log(`Every byte is within ${worst.toFixed(3)} of the CPU's unrounded value.`);
  const path = join(outputDirectory, 'filtered.png');
  await writePicture({ ...picture, pixels }, path);
  console.log(`Wrote ${path}`);
}
