#include <cuda_fp16.h>

// Scales each filter of `weights` [filters, channels, taps], and stores it in fp16 as
// [filters, taps, padded]. The channels past the real ones are zeros.
extern "C" __global__ void fold(int filters, int channels, int taps, int padded,
                                const float* weights, const float* scales, __half* folded) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  const int channel = at % padded, tap = at / padded % taps, filter = at / padded / taps;
  if (filter >= filters) return;
  const int from = (filter * channels + channel) * taps + tap;
  folded[at] = channel < channels ? scales[filter] * weights[from] : 0.0f;
}
