// A job of one rank, which is its own neighbour.
import { createCommunicator, createCommunicators, createUniqueId, group } from '@warpline/nccl';
import { ncclDataType_t } from '@warpline/nccl/raw';

const [rank, size, next, previous, count] = [0, 1, 0, 0, n];
const channel = {
  publish: (id: Uint8Array): Promise<void> => writeFile('channel.id', id),
  next: (): Promise<Uint8Array> => readFile('channel.id'),
};
const comm = await createCommunicator(gpu, { rank, size });
const [a, b, lastRow, haloRow, lastGoodWeights] = [x, y, x, y, x];

async function train(communicator: typeof comm): Promise<void> {
  communicator.allReduce(x, y);
  await communicator.barrier();
}

const save = (weights: Float32Array): Promise<void> => writeFile('weights.bin', weights);
