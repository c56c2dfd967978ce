#include "copy_team.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <system_error>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace warpline {
namespace {

const size_t kPieceBytes = getenv("X_PIECE") ? atoi(getenv("X_PIECE")) : 64 << 10;
const bool kStream = getenv("X_NT");
// Waking a thread costs about as much as copying a piece, so it stays awake for the next copy.
constexpr std::chrono::microseconds kLinger{300};

void relax() {
#ifdef __x86_64__
  _mm_pause();
#else
  asm volatile("yield");
#endif
}

// Stores that bypass the cache need not read the target first.
void copyPiece(char* target, const char* source, size_t size) {
#ifdef __x86_64__
  constexpr size_t kLine = 64;
  if (kStream) {
  const size_t head = std::min(-reinterpret_cast<uintptr_t>(target) % kLine, size);
  std::memcpy(target, source, head);
  target += head, source += head, size -= head;
  for (; size >= kLine; target += kLine, source += kLine, size -= kLine) {
    for (int part = 0; part < 4; ++part) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(target) + part,
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(source) + part));
    }
  }
  _mm_sfence();
  }
#endif
  std::memcpy(target, source, size);
}

}  // namespace

CopyTeam::~CopyTeam() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void CopyTeam::copy(char* target, const char* source, size_t size, size_t helpers) {
  try {
    while (threads_.size() < helpers) threads_.emplace_back([this] { help(); });
  } catch (const std::system_error&) {
    // Fewer threads only make it slower.
  }
  target_ = target, source_ = source, size_ = size;
  const ptrdiff_t pieces = (size + kPieceBytes - 1) / kPieceBytes;
  unfinished_ = pieces;
  unclaimed_ = pieces;
  wakeIfWorthwhile();
  copyPieces();
  for (int spins = 0; unfinished_ > 0; ++spins) {
    if (spins < 2000) relax();
    else std::this_thread::yield();
  }
}

// Each thread wakes two more, so that the caller does not pay for all.
void CopyTeam::wakeIfWorthwhile() {
  for (int woken = 0; woken < 2 && sleeping_ > 0 && unclaimed_ > 4; ++woken) wake_.notify_one();
}

void CopyTeam::copyPieces() {
  for (ptrdiff_t left; (left = unclaimed_--) > 0; --unfinished_) {
    const size_t offset = ((size_ - 1) / kPieceBytes + 1 - left) * kPieceBytes;
    copyPiece(target_ + offset, source_ + offset, std::min(kPieceBytes, size_ - offset));
  }
}

// A wake-up that is missed is harmless: the caller copies what nobody else does.
bool CopyTeam::awaitWork() {
  const auto bedtime = std::chrono::steady_clock::now() + kLinger;
  do {
    for (int spins = 0; spins < 64; ++spins, relax()) {
      if (unclaimed_ > 0) return true;
    }
  } while (std::chrono::steady_clock::now() < bedtime);
  std::unique_lock lock(mutex_);
  ++sleeping_;
  wake_.wait(lock, [this] { return stopped_ || unclaimed_ > 0; });
  --sleeping_;
  if (stopped_) return false;
  lock.unlock();
  wakeIfWorthwhile();
  return true;
}

void CopyTeam::help() {
  while (awaitWork()) copyPieces();
}

}  // namespace warpline
