// Enough of CUDA to run generated kernels on a CPU: each thread of a block is a coroutine, and a
// barrier or a shuffle hands over to the next. A warp runs on alone until it meets a block's barrier,
// and every other block takes its threads backwards, so that a missing barrier shows. It checks
// indices and schedules, and says nothing of a GPU's memory model or instructions.
#include <math.h>
#include <string.h>
#include <ucontext.h>

#define __device__
#define __global__
#define __noinline__
#define __shared__ static
#define __launch_bounds__(...)

struct Extent { unsigned x, y; };
static Extent threadIdx, blockIdx, blockDim, gridDim;

enum { MOST_THREADS = 1024, STACK_BYTES = 1 << 16 };
enum State { NEW, AT_WARP_BARRIER, AT_BLOCK_BARRIER, ENDED };
static char stacks[MOST_THREADS][STACK_BYTES];
static State states[MOST_THREADS];
static unsigned current;

// The compiler's own jumps change stacks without the system call that swapcontext makes.
typedef void* Place[5];
static Place scheduler, places[MOST_THREADS];
__attribute__((noinline)) static void jump(Place to) { __builtin_longjmp(to, 1); }

static void pauseThread(State state) {
  states[current] = state;
  if (!__builtin_setjmp(places[current])) jump(scheduler);
}

static void __syncthreads() { pauseThread(AT_BLOCK_BARRIER); }
static void __syncwarp() { pauseThread(AT_WARP_BARRIER); }

// What each lane of this warp offers. Two sets take turns, so that one barrier is enough.
static unsigned char turns[MOST_THREADS];
template <class T> static const T* offer(T x) {
  static T offered[2][MOST_THREADS];
  T* const set = offered[turns[current] ^= 1];
  set[current] = x;
  __syncwarp();
  return set + current / 32 * 32;
}

template <class T> static T __shfl_xor_sync(unsigned, T x, unsigned mask) {
  const T* lanes = offer(x);
  return lanes[current % 32 ^ mask];
}

template <class T> static T __shfl_up_sync(unsigned, T x, unsigned delta) {
  const T* lanes = offer(x);
  return current % 32 < delta ? x : lanes[current % 32 - delta];
}

static unsigned __ballot_sync(unsigned, bool vote) {
  const bool* lanes = offer(vote);
  unsigned votes = 0;
  for (unsigned lane = 0; lane < 32; lane++) votes |= (unsigned)lanes[lane] << lane;
  return votes;
}

template <class T> static void atomicAdd(T* cell, T x) { *cell += x; }
template <class T> static void atomicMin(T* cell, T x) { if (x < *cell) *cell = x; }
template <class T> static void atomicMax(T* cell, T x) { if (x > *cell) *cell = x; }

static int __popc(unsigned x) { return __builtin_popcount(x); }
static unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
static unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}

static void (*kernel)(const void*);
static const void* arguments;

// A coroutine is made once, and serves one thread of every later block.
static void serve() {
  for (;;) kernel(arguments), pauseThread(ENDED);
}

static void resume(unsigned thread) {
  current = thread;
  threadIdx = {thread % blockDim.x, thread / blockDim.x};
  if (__builtin_setjmp(scheduler)) return;
  if (states[thread] != NEW) jump(places[thread]);
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stacks[thread], 0, STACK_BYTES};
  makecontext(&context, serve, 0);
  setcontext(&context);
}

// All the threads of a warp, and of a block, must reach the same barriers.
static State commonState(unsigned first, unsigned count) {
  for (unsigned at = 1; at < count; at++) if (states[first + at] != states[first]) __builtin_trap();
  return states[first];
}

static void runBlock(unsigned count, bool isBackwards) {
  memset(turns, 0, sizeof turns);
  do {
    for (unsigned done = 0; done < count; done += 32) {
      const unsigned first = isBackwards ? count - 32 - done : done;
      do {
        for (unsigned lane = 0; lane < 32; lane++) resume(first + (isBackwards ? 31 - lane : lane));
      } while (commonState(first, 32) == AT_WARP_BARRIER);
    }
  } while (commonState(0, count) != ENDED);
}

// `shape` is the grid, the block, and whether threads wait for one another.
static void launch(void (*entry)(const void*), const void* given, const unsigned* shape) {
  kernel = entry, arguments = given;
  gridDim = {shape[0], shape[1]}, blockDim = {shape[2], shape[3]};
  const unsigned count = blockDim.x * blockDim.y;
  const bool waits = shape[4];
  if (count > MOST_THREADS || count % 32 != 0) __builtin_trap();
  for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++) {
    for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) {
      if (waits) runBlock(count, blockIdx.x % 2);
      for (current = 0; !waits && current < count; current++) {
        threadIdx = {current % blockDim.x, current / blockDim.x};
        kernel(arguments);
      }
    }
  }
}
