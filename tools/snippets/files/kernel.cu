extern __device__ float helper(float);

__global__ void apply(float* x) { x[threadIdx.x] = helper(x[threadIdx.x]); }
