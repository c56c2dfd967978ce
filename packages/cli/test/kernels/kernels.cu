#include "real.h"

struct Range {
  int start, end;
};

extern __device__ float elsewhere(float);

extern "C" __global__ void saxpy(int n, real a, const real* x, real* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * elsewhere(x[i]);
}

namespace text {
// Two names here are reserved in JavaScript, and one parameter has none.
__global__ void scan(const char* in, void* function, size_t, bool fold, Range range) {}
}

template <class T> __global__ void fill(T* out, T value) { out[threadIdx.x] = value; }

__global__ void idle() {}

__global__ void twin(int*) {}
__global__ void twin(float*) {}
