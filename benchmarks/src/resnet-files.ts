// Reads what the example's pytorch_reference.py writes.
import { join } from 'node:path';
import { createArrays } from '@warpline/array';
import { assertNear } from './checks.ts';

const IMAGE_LENGTH = 224 * 224 * 3;
const CLASSES = 1000;

export const weightsIn = (folder: string): string => join(folder, 'resnet50.safetensors');

export interface Reference {
  readonly images: Float32Array;
  /** Holds each image's logits to the example's tolerance, against PyTorch's in fp32. */
  check(logits: Float32Array): void;
}

export async function readReference(folder: string, batch: number): Promise<Reference> {
  using np = await createArrays({ device: 'cpu' });
  const [images, wanted] = await np.scope(async () => {
    const file = join(folder, 'expected.safetensors');
    const { images, logits } = await np.load(file, { names: ['images', 'logits'] });
    return Promise.all([images.astype('f32').read(), logits.astype('f32').read()]);
  });
  return {
    images: images.subarray(0, batch * IMAGE_LENGTH),
    check(logits) {
      for (let at = 0; at < batch * CLASSES; at += CLASSES) {
        assertNear(logits.subarray(at, at + CLASSES), wanted.subarray(at, at + CLASSES), 1e-2);
      }
    },
  };
}
