// Copies memory on several threads. One thread cannot feed a GPU's bus.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <vector>

namespace warpline {

class CopyTeam {
 public:
  ~CopyTeam();

  // The caller takes part, with up to `helpers` others. None touches the memory after the return.
  void copy(char* target, const char* source, size_t size, bool bypassCache, size_t helpers);

 private:
  void help();
  bool awaitWork();
  void wakeIfWorthwhile();
  void copyPieces();

  // The current copy. These do not change while any piece is unfinished.
  char* target_ = nullptr;
  const char* source_ = nullptr;
  size_t size_ = 0;
  size_t pieceBytes_ = 0;
  bool bypassCache_ = false;

  alignas(64) std::atomic<ptrdiff_t> unclaimed_{0};
  alignas(64) std::atomic<ptrdiff_t> unfinished_{0};
  alignas(64) std::atomic<int> sleeping_{0};
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopped_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace warpline
