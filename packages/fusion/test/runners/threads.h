// Enough of CUDA to run generated kernels on a CPU: each thread of a block is a coroutine, and a
// barrier or a shuffle hands over to the next. It checks indices and schedules, and says nothing of
// a GPU's memory model or instructions.
#include <math.h>
#include <string.h>
#include <ucontext.h>

#define __device__
#define __global__
#define __noinline__
#define __shared__ static
#define __launch_bounds__(threads)

struct Extent { unsigned x, y; };
static Extent threadIdx, blockIdx, blockDim, gridDim;

enum { MOST_THREADS = 1024, STACK_BYTES = 1 << 16 };
static ucontext_t scheduler, threads[MOST_THREADS];
static char stacks[MOST_THREADS][STACK_BYTES];
static unsigned current, ended;

static void __syncthreads() { swapcontext(&threads[current], &scheduler); }

template <class T> static T __shfl_xor_sync(unsigned, T x, unsigned mask) {
  static T offered[MOST_THREADS];
  offered[current] = x;
  __syncthreads();
  x = offered[current ^ mask];
  __syncthreads();
  return x;
}

static unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
static unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}

static void (*kernel)(const void*);
static const void* arguments;
static void runThread() { kernel(arguments), ended++; }

// `shape` is the grid, the block, and whether threads wait for one another.
static void launch(void (*entry)(const void*), const void* given, const unsigned* shape) {
  kernel = entry, arguments = given;
  gridDim = {shape[0], shape[1]}, blockDim = {shape[2], shape[3]};
  const unsigned count = blockDim.x * blockDim.y;
  const bool waits = shape[4];
  if (count > MOST_THREADS || count % 32 != 0) __builtin_trap();
  for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++) {
    for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) {
      for (unsigned at = 0; waits && at < count; at++) {
        getcontext(&threads[at]);
        threads[at].uc_stack = {stacks[at], 0, STACK_BYTES};
        threads[at].uc_link = &scheduler;
        makecontext(&threads[at], runThread, 0);
      }
      for (ended = 0; ended == 0;) {
        for (current = 0; current < count; current++) {
          threadIdx = {current % blockDim.x, current / blockDim.x};
          if (waits) swapcontext(&scheduler, &threads[current]);
          else runThread();
        }
      }
      // All threads must reach the same barriers.
      if (ended != count) __builtin_trap();
    }
  }
}
