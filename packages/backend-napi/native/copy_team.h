// Copies memory on several threads. One thread cannot feed a GPU's bus.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <vector>

#include "copy_loops.h"

namespace warpline {

// It has up to two copies under way, so that its threads go from one to the next without a pause.
class CopyTeam {
 public:
  // No helper touches memory after this.
  ~CopyTeam();

  // Has up to `helpers` threads begin a copy, and gives what `finish` takes.
  unsigned start(char* target, const char* source, size_t size, CopyLoop loop, size_t helpers);
  // The caller takes part. No thread touches the copy's memory after the return.
  void finish(unsigned job);
  // Has sleeping helpers spin for a while, since a copy is about to come.
  void alert();

 private:
  struct Job {
    // These do not change while any piece is unfinished.
    char* target = nullptr;
    const char* source = nullptr;
    size_t size = 0;
    size_t pieceBytes = 0;
    CopyLoop loop = nullptr;

    alignas(64) std::atomic<ptrdiff_t> unclaimed{0};
    alignas(64) std::atomic<ptrdiff_t> unfinished{0};

    void copyPieces();
  };

  void help();
  bool awaitWork();
  void wakeTwo();
  ptrdiff_t unclaimed() const;

  Job jobs_[2];
  alignas(64) std::atomic<unsigned> older_{0};
  alignas(64) std::atomic<int> sleeping_{0};
  std::atomic<unsigned> alerts_{0};
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopped_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace warpline
