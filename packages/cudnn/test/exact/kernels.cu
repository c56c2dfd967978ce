// Each array has GUARD more elements on either side of its n.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

enum Type { F16, BF16, F32, F64, I8 };
#define EACH for (long long i = blockIdx.x * 256ll + threadIdx.x; i < n + 2 * GUARD; i += gridDim.x * 256ll)

__device__ unsigned long long scramble(unsigned long long z) {
  for (int round = 0; round < 3; ++round) z = (z ^ z >> 29) * 0x9E3779B97F4A7C15ull + 1;
  return z;
}

__device__ double get(const void* x, int type, long long i) {
  if (type == F16) return __half2float(((const __half*)x)[i]);
  if (type == BF16) return __bfloat162float(((const __nv_bfloat16*)x)[i]);
  return type == F32 ? ((const float*)x)[i] : ((const double*)x)[i];
}

// Odd multiples of 2 ** -bits below 1, or for i8 odd numbers. `specials` of them are not finite, the
// first and the last more often than others. The guards are NaN, which shows if one is multiplied.
extern "C" __global__ void fill(void* x, int type, long long n, int bits, unsigned seed, int specials) {
  const double infinity = __longlong_as_double(0x7ffll << 52), nan = infinity - infinity;
  EACH {
    const long long odd = (long long)(scramble(i + ((long long)seed << 31)) >> 63 - bits | 1) - (1ll << bits);
    double value = ldexp((double)odd, -bits);
    for (int each = 0; each < specials; ++each) {
      const unsigned long long draw = scramble(~(seed * 16ull + each)) >> 16;
      const long long at = draw % 8 == 0 ? 0 : draw % 8 == 1 ? n - 1 : draw / 8 % n;
      if (i == GUARD + at) value = (seed + each) % 3 == 0 ? nan : (seed + each) % 3 == 1 ? infinity : -infinity;
    }
    if (i < GUARD || i >= GUARD + n) value = nan;
    if (type == F16) ((__half*)x)[i] = (float)value;
    if (type == BF16) ((__nv_bfloat16*)x)[i] = (float)value;
    if (type == F32) ((float*)x)[i] = value;
    if (type == F64) ((double*)x)[i] = value;
    if (type == I8) ((signed char*)x)[i] = odd;
  }
}

// Counts differences, in the guards too. `onlyFinite` skips what should not be finite.
extern "C" __global__ void compare(const void* actual, const void* expected, int type, long long n, bool onlyFinite, unsigned* wrong) {
  EACH {
    const double a = get(actual, type, i), b = get(expected, type, i);
    if (a != b && (isfinite(b) || !(onlyFinite || (isnan(a) && isnan(b))))) atomicAdd(wrong, 1);
  }
}
