// Reads what the example's pytorch_reference.py writes.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseSafetensors } from '@warpline/examples/resnet/safetensors';
import { assertNear } from './checks.ts';

const IMAGE = [224, 224, 3];
const IMAGE_LENGTH = 224 * 224 * 3;
const CLASSES = 1000;
const IMAGES = 64;

export const weightsIn = (folder: string): string => join(folder, 'resnet50.safetensors');

export interface Reference {
  readonly images: Float32Array;
  /** Holds each image's logits to the example's tolerance, against PyTorch's in fp32. */
  check(logits: Float32Array): void;
}

export function readReference(folder: string, batch: number): Reference {
  const expected = parseSafetensors(readFileSync(join(folder, 'expected.safetensors')));
  const wanted = expected('logits', [IMAGES, CLASSES]);
  return {
    images: expected('images', [IMAGES, ...IMAGE]).subarray(0, batch * IMAGE_LENGTH),
    check(logits) {
      for (let at = 0; at < batch * CLASSES; at += CLASSES) {
        assertNear(logits.subarray(at, at + CLASSES), wanted.subarray(at, at + CLASSES), 1e-2);
      }
    },
  };
}
