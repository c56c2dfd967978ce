#include "copy_loops.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#include <unistd.h>
#endif

namespace warpline {
namespace {

enum Purpose : unsigned { kShortDownload, kShortUpload, kLongDownload, kLongUpload };

void copyPlainly(char* target, const char* source, size_t size) {
  std::memcpy(target, source, size);
}

#ifdef __x86_64__

constexpr size_t kLine = 64;
// The hardware's own prefetching stops at the end of a page.
constexpr size_t kPage = 4096;

// Stores that bypass the cache need not read the target first.
template <int kind>
void copyLines(char* target, const char* source, size_t size) {
  const size_t head = std::min(-reinterpret_cast<uintptr_t>(target) % kLine, size);
  std::memcpy(target, source, head);
  target += head, source += head, size -= head;
  for (size_t done = 0; size >= kLine; target += kLine, source += kLine, size -= kLine, done += kLine) {
    if (size > kPage) _mm_prefetch(source + kPage, _MM_HINT_T1);
    if (kind == 1 && size > kPage) _mm_prefetch(target + kPage, _MM_HINT_T1);
    for (int part = 0; part < 4; ++part) {
      const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(source) + part);
      if (kind == 1) _mm_store_si128(reinterpret_cast<__m128i*>(target) + part, bytes);
      else _mm_stream_si128(reinterpret_cast<__m128i*>(target) + part, bytes);
    }
    if (kind == 2 && done >= 256) asm volatile(".byte 0x0f, 0x1c, 0x07" ::"D"(source - 256));
  }
  _mm_sfence();
  std::memcpy(target, source, size);
}
constexpr CopyLoop copyPastCache = copyLines<0>;

void mixed(char* target, const char* source, size_t size) {
  copyLines<1>(target, source, size / 2);
  copyLines<0>(target + size / 2, source + size / 2, size - size / 2);
}

__attribute__((target("avx512f"))) void wide(char* target, const char* source, size_t size) {
  for (; size >= kLine; target += kLine, source += kLine, size -= kLine) {
    if (size > kPage) _mm_prefetch(source + kPage, _MM_HINT_T1), _mm_prefetch(target + kPage, _MM_HINT_T1);
    _mm512_storeu_si512(target, _mm512_loadu_si512(source));
  }
  std::memcpy(target, source, size);
}

// On Intel's servers a device reads from the last-level cache, which has room for the staging memory.
bool isIntelServer() {
#ifdef _SC_LEVEL3_CACHE_SIZE
  // Not `__builtin_cpu_is`, whose data the cross-compiler of the published addons lacks.
  unsigned vendor = 0;
  __get_cpuid_max(0, &vendor);
  return vendor == signature_INTEL_ebx && sysconf(_SC_LEVEL3_CACHE_SIZE) >= 64 << 20;
#else
  return false;
#endif
}

#endif

}  // namespace

CopyLoop copyLoopFor([[maybe_unused]] unsigned purpose) {
#ifdef __x86_64__
  static const bool readsFromCache = isIntelServer();
  const CopyLoop knobs[] = {copyPlainly, copyPastCache, copyLines<1>, copyLines<2>, mixed, wide};
  if (purpose >= 10) return knobs[purpose - 10];
  if (purpose == kLongUpload) return readsFromCache ? copyPlainly : copyPastCache;
  if (purpose != kShortDownload) return copyPastCache;
#endif
  return copyPlainly;
}

}  // namespace warpline
