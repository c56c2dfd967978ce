import { loadCheckpoint } from '@warpline/examples/resnet/load-checkpoint';
import { loadNetwork } from '@warpline/examples/resnet/network';
import type { Trial } from '../harness/row.ts';
import { readReference, weightsIn } from '../resnet-files.ts';
import { sharedContext } from './gpu.ts';
import { takeGpu } from './serve.ts';
import { timed } from './timed.ts';

interface Settings {
  readonly folder: string;
  readonly batch: number;
  readonly count: number;
}

export async function resnet({ folder, batch, count }: Settings): Promise<Trial> {
  const gpu = await sharedContext();
  const { images, check } = await readReference(folder, batch);
  await takeGpu();
  using checkpoint = await loadCheckpoint(gpu, weightsIn(folder));
  const network = await loadNetwork(gpu, checkpoint, { batch, tune: true });
  await network.classify(images);
  return timed({
    count,
    run(count) {
      for (let done = 0; done < count; done++) network.graph.launch();
      gpu.stream.synchronizeSync();
    },
    poison: () => network.logits.fill(Number.NaN),
    check: async () => check(await network.logits.read({ as: 'f32' })),
  });
}
