import type { Program } from '../syntax.ts';
import { countingMacros } from './counting.ts';
import { cppPrelude, defineVector, vectorsUsedBy } from './cpp-prelude.ts';

/** What a CPU kernel's entry point returns. */
export const CpuStatus = { done: 0, badLoop: 1, exception: 2 } as const;

/**
 * The C function `(state, entry, block)` that runs an entry point unless another thread has begun to,
 * and returns its status either way. With it the main thread can overtake a queued background call.
 */
export const RUN_ONCE_SYMBOL = 'okl_once';

/** The macro that every function that Warpline calls is declared with. */
export const ENTRY_ATTRIBUTES = '_OKL_ENTRY';

/**
 * What differs between systems in an entry point, as both C and C++. The FFI backend keeps a binding for
 * each address that it has called, so entries start pages, whose addresses recur as libraries come and go.
 * It needs no header, since strict C hides POSIX's functions.
 */
export const ENTRY_SUPPORT = `#ifdef _WIN32
#define ${ENTRY_ATTRIBUTES} __attribute__((dllexport, aligned(4096)))
void _okl_sleep(unsigned milliseconds) __asm__("Sleep");
#define _OKL_PAUSE() _okl_sleep(1)
#else
#define ${ENTRY_ATTRIBUTES} __attribute__((visibility("default"), aligned(4096)))
#ifdef __APPLE__
int _okl_sleep(unsigned microseconds) __asm__("_usleep");
#else
int _okl_sleep(unsigned microseconds) __asm__("usleep");
#endif
#define _OKL_PAUSE() _okl_sleep(50)
#endif
`;

/** The definition of `RUN_ONCE_SYMBOL`, which is both C and C++. */
export const RUN_ONCE = `int ${RUN_ONCE_SYMBOL}(int *state, int (*entry)(char *), char *block) {
  int seen = 0;
  if (__atomic_compare_exchange_n(state, &seen, 1, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
    __atomic_store_n(state, 2 + entry(block), __ATOMIC_RELEASE);
  while ((seen = __atomic_load_n(state, __ATOMIC_ACQUIRE)) < 2) _OKL_PAUSE();
  return seen - 2;
}
`;

const SUPPORT = `${ENTRY_SUPPORT}extern "C" ${ENTRY_ATTRIBUTES}
${RUN_ONCE}namespace okl {
struct BadLoop {};
inline long badLoop() { throw BadLoop(); }
inline int statusOfException() {
  try { throw; } catch (BadLoop) { return ${CpuStatus.badLoop}; } catch (...) { return ${CpuStatus.exception}; }
}
inline void rethrow(int status) {
  if (status == ${CpuStatus.badLoop}) throw BadLoop();
  if (status) throw status;
}
struct Pointer {
  void *address;
  template <class T> operator T *() const { return (T *)address; }
};
}
`;

const STORAGE = `namespace okl {
template <class T> struct Mutable { typedef T Type; };
template <class T> struct Mutable<const T> { typedef T Type; };
template <class T, long X, long Y, long Z> struct FixedStorage {
  typename Mutable<T>::Type cells[Z][Y][X];
  FixedStorage() {}
  FixedStorage(const T &first) {
    for (auto &plane : cells) for (auto &row : plane) for (auto &cell : row)
      __builtin_memcpy((void *)&cell, (const void *)&first, sizeof(T));
  }
  T &at(long x, long y, long z) { return cells[z][y][x]; }
};
template <class T> class Sparse {
  T **items = nullptr;
  long count = 0;
 public:
  ~Sparse() {
    for (long i = 0; i < count; ++i) delete items[i];
    delete[] items;
  }
  T &operator[](long index) {
    if (index >= count) {
      T **grown = new T *[2 * index + 1]();
      for (long i = 0; i < count; ++i) grown[i] = items[i];
      delete[] items;
      items = grown;
      count = 2 * index + 1;
    }
    if (!items[index]) items[index] = new T;
    return *items[index];
  }
};
template <class T> class GrowingStorage {
  static const long RUN = 1 + 4096 / sizeof(T);
  struct Run {
    bool fresh = true;
    typename Mutable<T>::Type cells[RUN];
  };
  Sparse<Sparse<Sparse<Run>>> runs;
  const T *first = nullptr;
 public:
  GrowingStorage() {}
  GrowingStorage(const T &first) : first(&first) {}
  T &at(long x, long y, long z) {
    Run &run = runs[z][y][x / RUN];
    if (run.fresh && first)
      for (auto &cell : run.cells) __builtin_memcpy((void *)&cell, (const void *)first, sizeof(T));
    run.fresh = false;
    return run.cells[x % RUN];
  }
};
}
`;

const ATOMICS = `template <class T> inline T _okl_load(volatile T *place) {
  T value;
  __atomic_load((T *)place, &value, __ATOMIC_RELAXED);
  return value;
}
template <class T> inline bool _okl_swap(volatile T *place, T *old, T next) {
  return __atomic_compare_exchange((T *)place, old, &next, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}
`;

/** It can be taken again by its holder, as when an `@atomic` block calls a helper that has one. */
const LOCK = `#include <omp.h>
namespace okl {
struct Lock {
  static omp_nest_lock_t *shared() {
    static omp_nest_lock_t lock, *ready = (omp_init_nest_lock(&lock), &lock);
    return ready;
  }
  Lock() { omp_set_nest_lock(shared()); }
  ~Lock() { omp_unset_nest_lock(shared()); }
};
}
`;

const RECIPROCAL_ROOT = `inline float rsqrtf(float x) { return 1 / sqrtf(x); }
template <class T> inline auto rsqrt(T x) { return 1 / sqrt(x); }
`;

/** Windows' C library has `M_PI` and its kin only on request. */
const ALL_OF_MATH = '#ifndef _USE_MATH_DEFINES\n#define _USE_MATH_DEFINES\n#endif\n';

const POWER_OF_TEN = `#ifdef _WIN32
inline float exp10f(float x) { return (float)pow(10.0, (double)x); }
inline float exp10(float x) { return exp10f(x); }
template <class T> inline double exp10(T x) { return pow(10.0, (double)x); }
#endif
`;

export interface CpuNeeds {
  storage: boolean;
  atomics: boolean;
  lock: boolean;
}

export function cpuPrelude(program: Program, headers: readonly string[], needs: CpuNeeds): string {
  const { names } = program;
  const standard = ['float.h', 'limits.h', 'math.h', 'stddef.h', 'stdint.h', 'stdlib.h', 'time.h'];
  if (names.has('printf')) standard.push('stdio.h');
  if (names.has('assert')) standard.push('assert.h');
  if (names.has('memcpy') || names.has('memset')) standard.push('string.h');
  return [
    ALL_OF_MATH,
    ...[...new Set([...standard, ...headers])].map((header) => `#include <${header}>\n`),
    countingMacros('::okl::badLoop()'),
    SUPPORT,
    names.has('exp10') || names.has('exp10f') ? POWER_OF_TEN : '',
    needs.storage ? STORAGE : '',
    needs.atomics ? ATOMICS : '',
    needs.lock ? LOCK : '',
    names.has('rsqrt') || names.has('rsqrtf') ? `namespace okl {\n${RECIPROCAL_ROOT}}\n` : '',
    ...vectorsUsedBy(program).map(defineVector),
    cppPrelude(program, 'inline', ['uchar', 'ushort', 'uint', 'ulong']),
  ].join('');
}
