#include <cuda_bf16.h>

// A value spread evenly over [-1, 1), from a hash of a position.
__device__ float randomAt(unsigned position) {
  unsigned bits = position * 0x9e3779b9;
  bits = (bits ^ (bits >> 16)) * 0x85ebca6b;
  bits = (bits ^ (bits >> 13)) * 0xc2b2ae35;
  return int(bits ^ (bits >> 16)) / 2147483648.0f;
}

extern "C" __global__ void randomizeBf16(unsigned n, unsigned seed, __nv_bfloat16* values) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] = __float2bfloat16(randomAt(i + seed));
}

extern "C" __global__ void randomizeF32(unsigned n, unsigned seed, float low, float high,
                                        float* values) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] = low + (high - low) * (randomAt(i + seed) + 1) / 2;
}
