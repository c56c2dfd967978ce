import { createCusolver } from '@warpline/cusolver';

const solver = await createCusolver(gpu);
const a = gpu.from(Float64Array.of(4, 2, 2, 10));
const b = gpu.from(Float64Array.of(6, 12));
const x = gpu.zeros('f64', 2);
