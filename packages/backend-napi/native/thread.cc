#include "thread.h"

#include <system_error>

namespace warpline {

constexpr size_t kStackBytes = 16 << 20;

Thread::Thread() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  const auto body = [](void* self) -> void* {
    static_cast<Thread*>(self)->work();
    return nullptr;
  };
  const int status = pthread_create(&thread_, &attributes, body, this);
  pthread_attr_destroy(&attributes);
  if (status != 0) throw std::system_error(status, std::generic_category(), "Starting a thread");
}

Thread::~Thread() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
  }
  wake_.notify_one();
  pthread_join(thread_, nullptr);
}

void Thread::submit(Task task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  wake_.notify_one();
}

void Thread::work() {
  Undo undo;
  std::unique_lock lock(mutex_);
  for (;;) {
    wake_.wait(lock, [this] { return stopped_ || !tasks_.empty(); });
    if (stopped_) break;
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    undo = task();
    lock.lock();
  }
  lock.unlock();
  if (undo) undo();
}

}  // namespace warpline
