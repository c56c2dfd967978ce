// A graph records many launches once, and replays them all with one call.
import { createContext } from '@warpline/cuda';
import { check, randomFloats } from './check.ts';

using gpu = await createContext();
using module = await gpu.compile('__global__ void step(float* x) { x[threadIdx.x] += 1; }');
const step = module.kernel('step');

const data = randomFloats(256);
using x = gpu.from(data);
using tenSteps = gpu.capture(() => {
  for (let i = 0; i < 10; i++) step.launch({ grid: 1, block: x.length }, x);
});
check('Capturing runs nothing', await x.read(), data, 0);

for (let i = 0; i < 3; i++) tenSteps.launch();
check(
  'Thirty steps',
  await x.read(),
  data.map((value) => value + 30),
  1e-4,
);
