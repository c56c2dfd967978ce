// Enough of CUDA to run generated kernels on a CPU: each thread of a block is a coroutine, and a
// barrier or a shuffle hands over to the next. A warp runs on alone until it meets a block's barrier,
// and every other block takes its threads backwards, so that a missing barrier shows. It checks
// indices and schedules, and says nothing of a GPU's memory model or instructions.
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>

#define __device__
#define __global__
#define __noinline__
#define __shared__ static
#define __launch_bounds__(...)
#define __builtin_assume(test) ((test) ? (void)0 : __builtin_unreachable())
#define __align__(bytes) __attribute__((aligned(bytes)))

struct Extent { unsigned x, y, z; };
static Extent threadIdx, blockIdx, blockDim, gridDim;

// How threads meet: not at all, always all of them, or those that have not returned.
enum Meetings { NONE, ALL, REMAINING };
static Meetings meetings;

enum { MOST_THREADS = 1024, STACK_BYTES = 1 << 16 };
enum State { NEW, AT_WARP_BARRIER, AT_BLOCK_BARRIER, ENDED, READY };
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
static void __syncwarp(unsigned = ~0u) { pauseThread(AT_WARP_BARRIER); }

static void __threadfence() {}
static void __threadfence_system() {}

// A thread runs alone, as it may on a GPU.
static unsigned __activemask() { return 1u << current % 32; }

static int __syncthreads_count(int vote) {
  static bool votes[MOST_THREADS];
  votes[current] = vote;
  __syncthreads();
  int count = 0;
  for (unsigned at = 0; at < blockDim.x * blockDim.y * blockDim.z; at++) count += states[at] != ENDED && votes[at];
  __syncthreads();
  return count;
}

// The lanes that came to the current warp's last meeting.
static unsigned presentLanes;

// What each lane of this warp offers. Two sets take turns, so that one barrier is enough.
static unsigned char turns[MOST_THREADS];
template <class T> static const T* offer(unsigned mask, T x) {
  static T offered[2][MOST_THREADS];
  T* const set = offered[turns[current] ^= 1];
  set[current] = x;
  __syncwarp();
  if (presentLanes & ~mask) __builtin_trap();
  return set + current / 32 * 32;
}

// CUDA leaves undefined what comes from a lane that is not there.
template <class T> static T __shfl_sync(unsigned mask, T x, unsigned lane) {
  const T* lanes = offer(mask, x);
  return presentLanes >> lane % 32 & 1 ? lanes[lane % 32] : (T)0x5a5a5a5a;
}

template <class T> static T __shfl_xor_sync(unsigned mask, T x, unsigned bits) {
  return __shfl_sync(mask, x, current % 32 ^ bits);
}

template <class T> static T __shfl_up_sync(unsigned mask, T x, unsigned delta) {
  return __shfl_sync(mask, x, current % 32 < delta % 32 ? current : current - delta);
}

template <class T> static T __shfl_down_sync(unsigned mask, T x, unsigned delta) {
  return __shfl_sync(mask, x, current % 32 + delta % 32 > 31 ? current : current + delta);
}

static unsigned __ballot_sync(unsigned mask, bool vote) {
  const bool* lanes = offer(mask, vote);
  unsigned votes = 0;
  for (unsigned lane = 0; lane < 32; lane++) votes |= (unsigned)lanes[lane] << lane;
  return votes & presentLanes;
}

static bool __any_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote) != 0; }
static bool __all_sync(unsigned mask, bool vote) { return __ballot_sync(mask, !vote) == 0; }

template <class T> static T atomicExch(T* cell, T x) { const T old = *cell; return *cell = x, old; }
template <class T> static T atomicAdd(T* cell, T x) { return atomicExch(cell, *cell + x); }
// In global memory, a GPU's atomic sum of floats takes subnormal operands and results for zero.
static float flushSubnormal(float x) { return __builtin_fabsf(x) < 0x1p-126f ? __builtin_copysignf(0, x) : x; }
static float atomicAdd(float* cell, float x) { return atomicExch(cell, flushSubnormal(flushSubnormal(*cell) + flushSubnormal(x))); }
static int atomicAdd(int* cell, int x) { return atomicAdd((unsigned*)cell, (unsigned)x); }
template <class T> static T atomicMin(T* cell, T x) { return atomicExch(cell, x < *cell ? x : *cell); }
template <class T> static T atomicMax(T* cell, T x) { return atomicExch(cell, x > *cell ? x : *cell); }
template <class T> static T atomicAnd(T* cell, T x) { return atomicExch(cell, *cell & x); }
template <class T> static T atomicOr(T* cell, T x) { return atomicExch(cell, *cell | x); }
template <class T> static T atomicXor(T* cell, T x) { return atomicExch(cell, *cell ^ x); }
template <class T> static T atomicCAS(T* cell, T old, T x) { return atomicExch(cell, *cell == old ? x : *cell); }

static int __ffs(int x) { return __builtin_ffs(x); }
static long long __double_as_longlong(double x) { long long bits; return memcpy(&bits, &x, 8), bits; }
static int __popc(unsigned x) { return __builtin_popcount(x); }
static unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
static unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}

static void (*kernel)(const void*);
static const void* arguments;

// A coroutine is made once, and serves one thread of every later block.
static Place ends[MOST_THREADS];
static void serve() {
  for (;;) {
    if (!__builtin_setjmp(ends[current])) kernel(arguments);
    pauseThread(ENDED);
  }
}

// PTX's `exit`, where threads are coroutines.
static void exitThread() { jump(ends[current]); }

static Extent placeOf(unsigned at, Extent in) { return {at % in.x, at / in.x % in.y, at / in.x / in.y}; }

static void resume(unsigned thread) {
  current = thread;
  threadIdx = placeOf(thread, blockDim);
  if (__builtin_setjmp(scheduler)) return;
  if (states[thread] != NEW) jump(places[thread]);
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stacks[thread], 0, STACK_BYTES};
  makecontext(&context, serve, 0);
  setcontext(&context);
}

// The threads of a warp, and of a block, must reach the same barriers.
static State commonState(unsigned first, unsigned count) {
  State common = states[first];
  for (unsigned at = first; at < first + count; at++) {
    if (meetings == REMAINING && common == ENDED) common = states[at];
    if (states[at] != common && !(meetings == REMAINING && states[at] == ENDED)) __builtin_trap();
  }
  return common;
}

static void runWarp(unsigned first, unsigned count, bool isBackwards) {
  do {
    presentLanes = 0;
    for (unsigned lane = 0; lane < count; lane++) presentLanes |= (unsigned)(states[first + lane] != ENDED) << lane;
    for (unsigned done = 0; done < count; done++) {
      const unsigned lane = isBackwards ? count - 1 - done : done;
      if (presentLanes >> lane & 1) resume(first + lane);
    }
  } while (commonState(first, count) == AT_WARP_BARRIER);
}

static void runBlock(unsigned count, bool isBackwards) {
  memset(turns, 0, sizeof turns);
  for (unsigned at = 0; at < count; at++) if (states[at] == ENDED) states[at] = READY;
  const unsigned warps = (count + 31) / 32;
  do {
    for (unsigned done = 0; done < warps; done++) {
      const unsigned first = 32 * (isBackwards ? warps - 1 - done : done);
      runWarp(first, count - first < 32 ? count - first : 32, isBackwards);
    }
  } while (commonState(0, count) != ENDED);
}

static void runGrid() {
  const unsigned count = blockDim.x * blockDim.y * blockDim.z;
  if (count > MOST_THREADS || (meetings != REMAINING && count % 32 != 0)) __builtin_trap();
  for (unsigned block = 0; block < gridDim.x * gridDim.y * gridDim.z; block++) {
    blockIdx = placeOf(block, gridDim);
    if (meetings != NONE) runBlock(count, blockIdx.x % 2);
    for (current = 0; meetings == NONE && current < count; current++) {
      threadIdx = placeOf(current, blockDim);
      kernel(arguments);
    }
  }
}

static sigjmp_buf launcher;

// `shape` is the grid, the block and `Meetings`. Gives the signal of a trap, or else 0.
static int launch(void (*entry)(const void*), const void* given, const unsigned* shape) {
  kernel = entry, arguments = given;
  gridDim = {shape[0], shape[1], shape[2]}, blockDim = {shape[3], shape[4], shape[5]};
  meetings = (Meetings)shape[6];
  // Processors differ on which of these a trap raises.
  static const int traps[] = {SIGILL, SIGTRAP, SIGFPE};
  struct sigaction own = {}, others[3];
  own.sa_handler = [](int raised) { siglongjmp(launcher, raised); };
  for (int at = 0; at < 3; at++) sigaction(traps[at], &own, &others[at]);
  const int raised = sigsetjmp(launcher, 1);
  if (raised == 0) runGrid();
  else memset(states, NEW, sizeof states);
  for (int at = 0; at < 3; at++) sigaction(traps[at], &others[at], 0);
  return raised;
}
