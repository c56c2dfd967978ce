// Blocks of 256 threads.
extern "C" __global__ void __launch_bounds__(256)
    blockSums(int n, const float* __restrict__ x, float* __restrict__ sums) {
  __shared__ float partial[256];
  const int b = blockIdx.x, t = threadIdx.x;
  float sum = 0;
  for (int k = 0; k < 8; ++k) {
    const int i = 2048 * b + 256 * k + t;
    if (i < n) sum += x[i];
  }
  partial[t] = sum;
  __syncthreads();
  for (int alive = 128; alive > 0; alive /= 2) {
    if (t < alive) partial[t] += partial[t + alive];
    __syncthreads();
  }
  if (t == 0) sums[b] = partial[0];
}

// Blocks of 32 by 8 threads.
extern "C" __global__ void __launch_bounds__(256)
    stencil(int width, int height, const float* __restrict__ u, float* __restrict__ v) {
  const int x = 1 + 32 * blockIdx.x + threadIdx.x;
  const int y = 1 + 8 * blockIdx.y + threadIdx.y;
  if (x >= width - 1 || y >= height - 1) return;
  const int at = y * width + x;
  v[at] = 0.2f * (u[at] + u[at - 1] + u[at + 1] + u[at - width] + u[at + width]);
}
