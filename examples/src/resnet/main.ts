// Classifies a picture with ResNet-50, in fp16, replayed as one CUDA graph.
import { readFile } from 'node:fs/promises';
import { parseArgs } from 'node:util';
import { createContext } from '@warpline/cuda';
import { loadImage } from './image.ts';
import { loadCheckpoint } from './load-checkpoint.ts';
import { loadNetwork } from './network.ts';
import { seededWeights } from './seeded-weights.ts';

const USAGE =
  'Usage: node examples/dist/resnet/main.js <picture> [--weights resnet50.safetensors] [--tune]';

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    options: { weights: { type: 'string' }, tune: { type: 'boolean', default: false } },
    allowPositionals: true,
  });
  const [picture, ...extra] = positionals;
  if (picture === undefined || extra.length > 0) throw new Error(USAGE);
  const image = await loadImage(picture);
  if (values.weights === undefined) {
    console.log(
      'No --weights were given. These are seeded random ones, so the classes mean nothing.',
    );
  }

  using gpu = await createContext();
  using trained =
    values.weights === undefined ? undefined : await loadCheckpoint(gpu, values.weights);
  using network = await loadNetwork(gpu, trained ?? seededWeights, { tune: values.tune });
  const logits = await network.classify(image);
  console.log(`${gpu.device.name}: one graph of ${network.graph.nodeCount} nodes`);

  // ImageNet's class names, as torchvision lists them.
  const names = (
    await readFile(new URL('../../src/resnet/classes.txt', import.meta.url), 'utf8')
  ).split('\n');
  const peak = Math.max(...logits);
  const odds = Array.from(logits, (logit, index) => ({ index, odds: Math.exp(logit - peak) }));
  const total = odds.reduce((sum, entry) => sum + entry.odds, 0);
  for (const entry of odds.sort((a, b) => b.odds - a.odds).slice(0, 5)) {
    const percent = ((100 * entry.odds) / total).toFixed(1).padStart(5);
    console.log(`${percent}%  ${names[entry.index]} (class ${entry.index})`);
  }
}

await main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
