#include "copy_team.h"

#include <algorithm>
#include <chrono>
#include <system_error>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace warpline {
size_t knobSmall = 32 << 10, knobLarge = 64 << 10;
namespace {

// A small copy has small pieces, so that every thread gets some.
size_t pieceBytesOf(size_t size) { return size < 2 << 20 ? knobSmall : size < 4 << 20 ? 64 << 10 : knobLarge; }

// How long a helper spins for the next copy, since waking costs about as much as copying a piece.
constexpr std::chrono::microseconds kSpinTime{300};

void relax() {
#ifdef __x86_64__
  _mm_pause();
#else
  asm volatile("yield");
#endif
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

unsigned CopyTeam::start(char* target, const char* source, size_t size, CopyLoop loop,
                         size_t helpers) {
  try {
    while (threads_.size() < helpers) threads_.emplace_back([this] { help(); });
  } catch (const std::system_error&) {
    // Fewer threads only make it slower.
  }
  const unsigned index = older_;
  finish(index);
  Job& job = jobs_[index];
  job.target = target, job.source = source, job.size = size, job.loop = loop;
  job.pieceBytes = pieceBytesOf(size);
  const ptrdiff_t pieces = (size + job.pieceBytes - 1) / job.pieceBytes;
  older_ = index ^ 1;
  job.unfinished = pieces;
  job.unclaimed = pieces;
  wakeIfWorthwhile();
  return index;
}

void CopyTeam::finish(unsigned index) {
  Job& job = jobs_[index % 2];
  job.copyPieces();
  for (int spins = 0; job.unfinished > 0; ++spins) {
    if (spins < 2000) relax();
    else std::this_thread::yield();
  }
}

void CopyTeam::Job::copyPieces() {
  if (unclaimed <= 0) return;
  for (ptrdiff_t left; (left = unclaimed--) > 0; --unfinished) {
    const size_t offset = ((size - 1) / pieceBytes + 1 - left) * pieceBytes;
    loop(target + offset, source + offset, std::min(pieceBytes, size - offset));
  }
}

ptrdiff_t CopyTeam::unclaimed() const {
  return std::max(jobs_[0].unclaimed.load(), jobs_[1].unclaimed.load());
}

// Each thread wakes two more, so that the caller does not pay for all.
void CopyTeam::wakeIfWorthwhile() {
  for (int woken = 0; woken < 2 && sleeping_ > 0 && unclaimed() > 4; ++woken) wake_.notify_one();
}

// A wake-up that is missed is harmless: the caller copies what nobody else does.
bool CopyTeam::awaitWork() {
  const auto bedtime = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int spins = 0; spins < 64; ++spins, relax()) {
      if (unclaimed() > 0) return true;
    }
  } while (std::chrono::steady_clock::now() < bedtime);
  std::unique_lock lock(mutex_);
  ++sleeping_;
  wake_.wait(lock, [this] { return stopped_ || unclaimed() > 0; });
  --sleeping_;
  if (stopped_) return false;
  lock.unlock();
  wakeIfWorthwhile();
  return true;
}

void CopyTeam::help() {
  while (awaitWork()) {
    const bool hasBoth = jobs_[0].unclaimed > 0 && jobs_[1].unclaimed > 0;
    jobs_[hasBoth ? older_.load() : jobs_[1].unclaimed > 0].copyPieces();
  }
}

}  // namespace warpline
