// Checked by the type checker, and never run.
import type { DeviceArray } from '@warpline/cuda';
import { type Communicator, group } from '@warpline/nccl';
import { expectTypeOf } from 'vitest';

declare const comm: Communicator;
declare const floats: DeviceArray<'f32'>;
declare const doubles: DeviceArray<'f64'>;
declare const flags: DeviceArray<'bool'>;

comm.allReduce(floats, floats, { op: 'max' });
comm.reduce(doubles, undefined, { root: 1 });
comm.allGather(flags, flags);
comm.broadcast(flags);
expectTypeOf(group(() => 1)).toEqualTypeOf<number>();

// @ts-expect-error The types differ.
comm.allReduce(floats, doubles);
// @ts-expect-error The types differ.
comm.allGather(flags, floats);
// @ts-expect-error NCCL cannot reduce this type.
comm.reduceScatter(flags, flags);
// @ts-expect-error There is no such reduction.
comm.allReduce(floats, floats, { op: 'average' });
