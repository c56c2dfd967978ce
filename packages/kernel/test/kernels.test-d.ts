import type { Context, DeviceArray } from '@warpline/cuda';
import { defineKernel } from '@warpline/kernel';

declare const gpu: Context;
declare const floats: DeviceArray<'f32'>;
declare const doubles: DeviceArray<'f64'>;
declare const shape: { threads: number };

// The names are in no order that a compiler could have of its own.
const definition = defineKernel(
  { y: 'f32*', n: 'i32', x: 'const f64*', a: 'i64' },
  (all, thread) => {
    all.n satisfies number;
    all.a satisfies bigint;
    all.y[thread.index.x] = all.x.length;
    // @ts-expect-error: it is const
    all.x[0] = 1;
    // @ts-expect-error: there is no such parameter
    all.z;
    thread.shared('i32', [2, 3]).shape satisfies readonly [number, number];
  },
);

const kernel = await definition.build(gpu);
kernel.launch(shape, floats, 1, doubles, 2n);
// @ts-expect-error: the arrays are swapped
kernel.launch(shape, doubles, 1, floats, 2n);
// @ts-expect-error: a number for an array
kernel.launch(shape, 1, floats, doubles, 2n);
// @ts-expect-error: one too few
kernel.launch(shape, floats, 1, doubles);
// @ts-expect-error: a host array
kernel.launch(shape, new Float32Array(1), 1, doubles, 2n);

definition.simulate(shape, new Float32Array(1), 1, new Float64Array(1), 2n);
// @ts-expect-error: the wrong TypedArray
definition.simulate(shape, new Int32Array(1), 1, new Float64Array(1), 2n);

const generic = defineKernel(
  { to: 'T[][]', options: { by: ['T', 2] } },
  ({ to, options }, _, { K }) => {
    to.shape satisfies readonly [number, number];
    options.by satisfies number[];
    K satisfies 3;
  },
  { uses: { K: 3 } },
);
const ofDoubles = await generic.of('f64').build(gpu);
ofDoubles.launch(shape, { data: doubles, shape: [1, 1] }, { by: [1, 2] });
// @ts-expect-error: it is of f64
ofDoubles.launch(shape, { data: floats, shape: [1, 1] }, { by: [1, 2] });
// @ts-expect-error: a member is missing
ofDoubles.launch(shape, { data: doubles, shape: [1, 1] }, {});
