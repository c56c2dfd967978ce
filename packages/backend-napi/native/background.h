// Runs batches of calls off the JavaScript thread, and settles a promise for each.
#pragma once

#include <napi.h>

#include <deque>

#include "thread.h"

namespace warpline {

// As `ThreadBound` in core. Both are null where a batch holds nothing.
struct ThreadBound {
  void (*destroy)(void*);
  void** handle;
};

class Background {
 public:
  explicit Background(Napi::Env env);

  // Returns the new thread's number.
  uint32_t startThread(Napi::Env env);
  // `calls` is an array of [address, encoded signature, arguments].
  Napi::Promise run(Napi::Env env, uint32_t thread, Napi::Array calls, ThreadBound held);
  // Waits for the calls that have begun, so that none outlives its buffers or its library.
  void stop() { threads_.clear(); }

 private:
  struct Batch;
  static void settle(Napi::Env env, Napi::Function, Background* self, Batch* finished);

  std::deque<Thread> threads_;
  Napi::TypedThreadSafeFunction<Background, Batch, settle> completions_;
  size_t pending_ = 0;
};

}  // namespace warpline
