const blas = await createCublas(gpu);
const [m, n, k] = [128, 128, 256];
const [a, b, c] = [gpu.zeros('f32', m * k), gpu.zeros('f32', k * n), gpu.zeros('f32', m * n)];
const [input, weights, output] = [a, b, c];
const [x, y] = [gpu.zeros('f32', m), gpu.zeros('f32', m)];
const bias = gpu.zeros('f32', n);
const [out, norm] = [gpu.zeros('f32', 1), gpu.zeros('f32', 1)];
