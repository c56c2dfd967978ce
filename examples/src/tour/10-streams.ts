// Work in different streams may overlap, and that on any one array keeps the program's order.
import { createContext } from '@warpline/cuda';
import { check, randomFloats } from './check.ts';

using gpu = await createContext();
using module = await gpu.compile(`
  __global__ void accumulate(int n, const float* x, float* sum) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) sum[i] += x[i];
  }`);
const accumulate = module.kernel('accumulate');

const n = 100_000;
const [first, second] = [randomFloats(n), randomFloats(n)];
using a = gpu.from(first);
using b = gpu.from(second);
using stream = gpu.createStream();

accumulate.launch({ threads: n }, n, a, a); // in the default stream
accumulate.launch({ threads: n, stream }, n, b, b); // beside it
accumulate.launch({ threads: n }, n, b, a); // after both, though the host does not wait
using doubled = gpu.createEvent().record(stream);
await doubled.synchronize(); // waits for that stream alone

const expected = first.map((value, i) => 2 * value + 2 * (second[i] as number));
check('Two streams, joined', await a.read(), expected);
