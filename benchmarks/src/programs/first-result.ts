// Usage: first-result <saxpy.cu> <x>. Prints 2 × x as the GPU computes it.
import { createContext } from '@warpline/cuda';

const [file = '', value] = process.argv.slice(2);
const gpu = await createContext();
const module = await gpu.compile({ file });
const [x, y] = [gpu.from(Float32Array.of(Number(value))), gpu.zeros('f32', 1)];
module.kernel('saxpy').launch({ threads: 1 }, 1, 2, x, y);
console.log(`${await y.read()}`);
