// Usage: first-logits <resnet50.safetensors> <image>. Prints the logits of raw f32 pixels, as JSON.
import { readFile } from 'node:fs/promises';
import { createContext } from '@warpline/cuda';
import { loadNetwork } from '@warpline/examples/resnet/network';

const [weightsFile = '', imageFile = ''] = process.argv.slice(2);
// The arrays' modules load while the driver starts.
const [gpu, { loadCheckpoint }, image] = await Promise.all([
  createContext(),
  import('@warpline/examples/resnet/load-checkpoint'),
  readFile(imageFile),
]);
const network = await loadNetwork(gpu, loadCheckpoint(gpu, weightsFile));
const logits = await network.classify(new Float32Array(new Uint8Array(image).buffer));
console.log(JSON.stringify([...logits]));
