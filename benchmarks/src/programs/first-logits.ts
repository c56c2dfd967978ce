// Usage: first-logits <resnet50.safetensors> <image>. Prints the logits of raw f32 pixels, as JSON.
import { readFile } from 'node:fs/promises';
import { createContext } from '@warpline/cuda';
import { loadNetwork } from '@warpline/examples/resnet/network';
import { parseSafetensors } from '@warpline/examples/resnet/safetensors';

const [weightsFile = '', imageFile = ''] = process.argv.slice(2);
const [gpu, weights, image] = await Promise.all([
  createContext(),
  readFile(weightsFile),
  readFile(imageFile),
]);
const network = await loadNetwork(gpu, parseSafetensors(weights));
const logits = await network.classify(new Float32Array(new Uint8Array(image).buffer));
console.log(JSON.stringify([...logits]));
