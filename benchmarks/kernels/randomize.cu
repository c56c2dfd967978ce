#include <cuda_bf16.h>

// Values spread evenly over [-1, 1), from a hash of each position.
extern "C" __global__ void randomize(unsigned n, unsigned seed, __nv_bfloat16* values) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned bits = (i + seed) * 0x9e3779b9;
  bits = (bits ^ (bits >> 16)) * 0x85ebca6b;
  bits = (bits ^ (bits >> 13)) * 0xc2b2ae35;
  if (i < n) values[i] = __float2bfloat16(int(bits ^ (bits >> 16)) / 2147483648.0f);
}
