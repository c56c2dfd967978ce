const data = Float32Array.from({ length: 100 }, Math.random);
const x = gpu.zeros('f32', n);
const pinned = gpu.pinned('f32', n);
const module = await gpu.compile(`
  __global__ void twice(int n, float* x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] *= 2;
  }
  __global__ void accumulate(int n, const float* x, float* sum) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) sum[i] += x[i];
  }`);
const kernel = module.kernel('twice');
const accumulate = module.kernel('accumulate');
