__device__ unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

extern "C" __global__ void spin(float seconds) {
  const unsigned long long start = nanoseconds();
  while (nanoseconds() - start < 1e9 * seconds) {
  }
}
