// `build` compiles a TypeScript kernel for the GPU. `launch` only enqueues it, and `read` waits.
import { createContext } from '@warpline/cuda';
import { defineKernel } from '@warpline/kernel';
import { check, randomFloats } from './check.ts';

// Each thread sums its share of the products, each block its threads, and an atomic the blocks.
const dot = defineKernel(
  { x: 'f32*', y: 'f32*', total: 'f32*' },
  ({ x, y, total }, thread) => {
    let own = 0;
    for (let i = thread.index.x; i < x.length; i += thread.count.x) own += x[i] * y[i];
    const ofBlock = thread.blockSum(own);
    if (thread.inBlock.x === 0) thread.atomicAdd(total, 0, ofBlock);
  },
  { name: 'dot', block: 256 },
);

using gpu = await createContext();
using kernel = await dot.build(gpu); // `dot.source` is its CUDA C++

const [xs, ys] = [randomFloats(100_000), randomFloats(100_000)];
using x = gpu.from(xs);
using y = gpu.from(ys);
using total = gpu.zeros('f32', 1);
kernel.launch({ threads: 4096 }, x, y, total); // the editor knows these arguments' types

const expected = xs.reduce((sum, value, i) => sum + value * ys[i], 0);
check(`On ${gpu.device.name}`, await total.read(), [expected], 1e-3);
