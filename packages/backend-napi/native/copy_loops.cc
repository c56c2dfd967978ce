#include "copy_loops.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#ifdef __x86_64__
#include <cpuid.h>
#include <emmintrin.h>
#include <unistd.h>
#endif

namespace warpline {
namespace {

enum Purpose : unsigned { kShortDownload, kShortUpload, kLongDownload, kLongUpload };

void copyPlainly(char* target, const char* source, size_t size) {
  std::memcpy(target, source, size);
}

#ifdef __x86_64__

// Stores that bypass the cache need not read the target first.
void copyPastCache(char* target, const char* source, size_t size) {
  constexpr size_t kLine = 64;
  // The hardware's own prefetching stops at the end of a page.
  constexpr size_t kPage = 4096;
  const size_t head = std::min(-reinterpret_cast<uintptr_t>(target) % kLine, size);
  std::memcpy(target, source, head);
  target += head, source += head, size -= head;
  for (; size >= kLine; target += kLine, source += kLine, size -= kLine) {
    if (size > kPage) _mm_prefetch(source + kPage, _MM_HINT_T1);
    for (int part = 0; part < 4; ++part) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(target) + part,
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(source) + part));
    }
  }
  _mm_sfence();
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
  if (purpose == kLongUpload) return readsFromCache ? copyPlainly : copyPastCache;
  if (purpose != kShortDownload) return copyPastCache;
#endif
  return copyPlainly;
}

}  // namespace warpline
