// The algorithms of src/typescript-kernels.ts, written by hand for the same blocks.
constexpr int BLOCK = 256;
constexpr int TILE = 32;
constexpr int TILE_ROWS = BLOCK / TILE;

extern "C" __global__ void __launch_bounds__(BLOCK)
    saxpy(int n, float a, const float* __restrict__ x, float* __restrict__ y) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    transpose(int rows, int columns, const float* __restrict__ a, float* __restrict__ b) {
  __shared__ float tile[TILE][TILE + 1];
  const int x = threadIdx.x, y = threadIdx.y;
  const int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
  for (int k = 0; k < TILE; k += TILE_ROWS) {
    const int row = top + y + k, column = left + x;
    if (row < rows && column < columns) tile[y + k][x] = a[row * columns + column];
  }
  __syncthreads();
  for (int k = 0; k < TILE; k += TILE_ROWS) {
    const int row = top + x, column = left + y + k;
    if (row < rows && column < columns) b[column * rows + row] = tile[x][y + k];
  }
}

__device__ float warpSum(float value) {
  for (int by = 16; by > 0; by /= 2) value += __shfl_down_sync(0xffffffff, value, by);
  return value;
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    reduction(int n, const float* __restrict__ x, float* __restrict__ sums) {
  __shared__ float ofWarps[BLOCK / 32];
  const int t = threadIdx.x;
  float sum = 0;
  for (int i = blockIdx.x * BLOCK + t; i < n; i += gridDim.x * BLOCK) sum += x[i];
  sum = warpSum(sum);
  if (t % 32 == 0) ofWarps[t / 32] = sum;
  __syncthreads();
  if (t >= 32) return;
  sum = warpSum(t < BLOCK / 32 ? ofWarps[t] : 0);
  if (t == 0) sums[blockIdx.x] = sum;
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    histogram(int n, const unsigned char* __restrict__ bytes, unsigned* __restrict__ counts) {
  __shared__ unsigned bins[BLOCK];
  const int t = threadIdx.x;
  bins[t] = 0;
  __syncthreads();
  for (int i = blockIdx.x * BLOCK + t; i < n; i += gridDim.x * BLOCK) atomicAdd(&bins[bytes[i]], 1);
  __syncthreads();
  atomicAdd(&counts[t], bins[t]);
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    stencil(int rows, int columns, const float* __restrict__ u, float* __restrict__ v) {
  const int x = blockIdx.x * TILE + threadIdx.x;
  const int y = blockIdx.y * TILE_ROWS + threadIdx.y;
  if (x < 1 || y < 1 || x >= columns - 1 || y >= rows - 1) return;
  const int at = y * columns + x;
  v[at] = 0.2f * (u[at] + u[at - 1] + u[at + 1] + u[at - columns] + u[at + columns]);
}

// A body is its place and its mass. Their number is a multiple of BLOCK.
extern "C" __global__ void __launch_bounds__(BLOCK)
    nbody(int n, float softening, const float4* __restrict__ bodies,
          float* __restrict__ accelerations) {
  __shared__ float4 tile[BLOCK];
  const int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
  const float4 own = bodies[i];
  float ax = 0, ay = 0, az = 0;
  for (int first = 0; first < n; first += BLOCK) {
    tile[t] = bodies[first + t];
    __syncthreads();
    for (int j = 0; j < BLOCK; ++j) {
      const float4 other = tile[j];
      const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
      const float inverse = rsqrtf(softening + dx * dx + dy * dy + dz * dz);
      const float pull = other.w * inverse * inverse * inverse;
      ax += pull * dx;
      ay += pull * dy;
      az += pull * dz;
    }
    __syncthreads();
  }
  accelerations[3 * i] = ax;
  accelerations[3 * i + 1] = ay;
  accelerations[3 * i + 2] = az;
}
