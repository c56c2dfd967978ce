import { createCommunicator, createCommunicators, createUniqueId, group } from '@warpline/nccl';
import { ncclDataType_t } from '@warpline/nccl/raw';

declare const rank: number;
declare const size: number;
declare const next: number;
declare const previous: number;
declare const count: number;
declare const channel: { publish(id: Uint8Array): Promise<void>; next(): Promise<Uint8Array> };
declare const arrays: readonly DeviceArray<'f32'>[];
declare function train(communicator: typeof comm): Promise<void>;
declare function save(weights: Float32Array): Promise<void>;

const comm = await createCommunicator(gpu, { rank, size });
const [a, b, lastRow, haloRow, lastGoodWeights] = [x, y, x, y, x];
