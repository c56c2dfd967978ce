// Plain C calls over libocca, which throws exceptions and passes structs by value. It is compiled on
// first use against the user's own headers. `shimInterface` in shim.ts declares the same calls.
// The text of libocca-repairs.cpp comes before this.
#include <stdio.h>
#include <time.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <list>
#include <memory>
#include <new>
#include <occa.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#define WARPLINE_CALL extern "C" __attribute__((visibility("default"))) int

namespace {

enum Status { kDone, kRefused, kOutOfMemory, kNoSuchMode };

// Room for the reason of a failure. Every call takes one first.
struct Failure {
  uint32_t capacity;
  char* text() { return reinterpret_cast<char*>(this + 1); }
};

struct NoSuchMode {};

int fail(Failure* failure, Status status, const char* reason) {
  snprintf(failure->text(), failure->capacity, "%s", reason);
  return status;
}

template <class Work>
int guarded(Failure* failure, Work work) {
  try {
    work();
    return kDone;
  } catch (const NoSuchMode&) {
    return fail(failure, kNoSuchMode, "");
  } catch (const occa::exception& error) {
    return fail(failure, kRefused, error.message.c_str());
  } catch (const std::bad_alloc& error) {
    return fail(failure, kOutOfMemory, error.what());
  } catch (const std::exception& error) {
    return fail(failure, kRefused, error.what());
  } catch (...) {
    return fail(failure, kRefused, "A C++ exception was thrown");
  }
}

template <class T>
int destroy(Failure* failure, T* object) {
  return guarded(failure, [&] {
    const Freeing freeing;
    delete object;
  });
}

// Frees what a Worker has left, once the device's work has ended.
template <class T>
int reclaim(occa::device device, T* object) {
  Failure unread{0};
  const int status = guarded(&unread, [&] { device.finish(); });
  // The last reference must be the one that `destroy` gives up.
  device = occa::device();
  return status == kDone || canFreeAfterFailure() ? destroy(&unread, object) : status;
}

// Guards libocca's globals. A process may hold several copies of this file, so a mutex here would not
// do; every process has this lock, and Node never takes it.
struct ProcessLock {
  ProcessLock() { flockfile(stdin); }
  ~ProcessLock() { funlockfile(stdin); }
};

// Gives a global of libocca another value for a while. Other users in the process keep their own.
class Override {
 public:
  Override(std::string& variable, const std::string& value) : variable_(variable), old_(variable) {
    variable = value;
  }
  ~Override() { variable_.swap(old_); }

 private:
  std::string& variable_;
  std::string old_;
};

// Where one argument lies in a block. Memory has size 0, and is a `MemoryArgument` there.
struct Slot {
  uint32_t offset;
  uint32_t size;
};

struct MemoryArgument {
  occa::memory* memory;
  uint64_t offset;
};

struct Kernel {
  occa::kernel kernel;
  std::vector<Slot> slots;
};

// Scalars go as the bytes of their declared type, because libocca converts none.
void launch(Kernel& built, char* block) {
  std::list<Slice> slices;
  built.kernel.clearArgs();
  for (const Slot& slot : built.slots) {
    occa::kernelArg argument;
    if (slot.size != 0) {
      argument.addPointer(block + slot.offset, slot.size);
    } else {
      MemoryArgument given;
      std::memcpy(&given, block + slot.offset, sizeof given);
      if (given.memory && given.offset != 0) {
        slices.emplace_back(*given.memory, given.offset);
        given.memory = &slices.back().memory;
      }
      argument.addMemory(given.memory ? given.memory->getModeMemory() : nullptr);
    }
    built.kernel.pushArg(argument);
  }
  built.kernel.run();
}

// Only such copies go into the device's stream in every mode.
const occa::json& inStream() {
  static const occa::json* properties = new occa::json(occa::json::parse("{async: true}"));
  return *properties;
}

}  // namespace

WARPLINE_CALL warpline_occa_can_free_after_failure() { return canFreeAfterFailure(); }

// Devices

WARPLINE_CALL warpline_occa_open(Failure* failure, const char* mode, const char* properties,
                                 occa::device** opened) {
  return guarded(failure, [&] {
    const ProcessLock lock;
    // libocca would print a line and use Serial.
    if (!occa::modeIsEnabled(mode)) throw NoSuchMode();
    occa::json all = occa::json::parse(properties);
    all["mode"] = mode;
    *opened = new occa::device(all);
  });
}

WARPLINE_CALL warpline_occa_describe(Failure* failure, occa::device* device, uint64_t* memoryBytes,
                                     char* architecture, uint32_t capacity) {
  return guarded(failure, [&] {
    *memoryBytes = device->memorySize();
    snprintf(architecture, capacity, "%s", device->arch().c_str());
  });
}

// May run on another thread, beside any other call.
WARPLINE_CALL warpline_occa_finish(Failure* failure, occa::device* device) {
  return guarded(failure, [&] { device->finish(); });
}

WARPLINE_CALL warpline_occa_free_device(Failure* failure, occa::device* device) {
  return destroy(failure, device);
}

// Memory. It is all untyped, so that libocca counts in bytes.

WARPLINE_CALL warpline_occa_allocate(Failure* failure, occa::device* device, uint64_t bytes,
                                     const char* properties, occa::memory** made, void** pointer) {
  return guarded(failure, [&] {
    occa::memory memory = device->malloc(bytes, occa::dtype::byte, occa::json::parse(properties));
    *pointer = memory.ptr<void>();
    *made = new occa::memory(memory);
  });
}

WARPLINE_CALL warpline_occa_wrap(Failure* failure, occa::device* device, void* pointer,
                                 uint64_t bytes, occa::memory** made) {
  return guarded(failure, [&] {
    *made = new occa::memory(device->wrapMemory(pointer, bytes, occa::dtype::byte));
  });
}

WARPLINE_CALL warpline_occa_read(Failure* failure, occa::memory* memory, uint64_t offset,
                                 void* target, uint64_t bytes) {
  return guarded(failure, [&] {
    memory->copyTo(target, bytes, offset, inStream());
    memory->getDevice().finish();
  });
}

WARPLINE_CALL warpline_occa_write(Failure* failure, occa::memory* memory, uint64_t offset,
                                  const void* data, uint64_t bytes) {
  return guarded(failure, [&] {
    memory->copyFrom(data, bytes, offset, inStream());
    memory->getDevice().finish();
  });
}

WARPLINE_CALL warpline_occa_copy(Failure* failure, occa::memory* target, uint64_t to,
                                 occa::memory* source, uint64_t from, uint64_t bytes) {
  return guarded(failure, [&] { target->copyFrom(*source, bytes, to, from, inStream()); });
}

WARPLINE_CALL warpline_occa_free_memory(Failure* failure, occa::memory* memory) {
  return destroy(failure, memory);
}

// Kernels

// libocca builds a file that lies within its cache in that file's own folder, or loads what it finds
// built there. `prefix` and `cache` end with a slash.
WARPLINE_CALL warpline_occa_build(Failure* failure, occa::device* device, const char* prefix,
                                  const char* cache, const char* file, const char* name,
                                  const char* properties, const Slot* slots, uint32_t slotCount,
                                  Kernel** made) {
  return guarded(failure, [&] {
    const ProcessLock lock;
    const Override headers(occa::env::OCCA_DIR, prefix);
    const Override libraries(occa::env::OCCA_INSTALL_DIR, prefix);
    const Override folder(occa::env::OCCA_CACHE_DIR, cache);
    const ProgramsOfBuild programs;
    std::unique_ptr<Kernel> built(new Kernel{
        device->buildKernel(file, name, occa::json::parse(properties)),
        std::vector<Slot>(slots, slots + slotCount)});
    if (!built->kernel.isInitialized()) throw std::runtime_error("libocca built no kernel");
    *made = built.release();
  });
}

// `dims` has three counts of groups, then three of threads.
WARPLINE_CALL warpline_occa_set_dims(Failure* failure, Kernel* kernel, const uint32_t* dims) {
  return guarded(failure, [&] {
    kernel->kernel.setRunDims(occa::dim(dims[0], dims[1], dims[2]),
                              occa::dim(dims[3], dims[4], dims[5]));
  });
}

WARPLINE_CALL warpline_occa_run(Failure* failure, Kernel* kernel, char* block) {
  return guarded(failure, [&] { launch(*kernel, block); });
}

// Runs unless another thread has begun to with the same `state`, which starts as zero, and gives
// the status either way. With it the main thread can overtake a queued background call.
WARPLINE_CALL warpline_occa_run_once(Failure* failure, Kernel* kernel, char* block,
                                     std::atomic<int>* state) {
  enum { kWaiting, kRunning, kEnded };
  int seen = kWaiting;
  if (state->compare_exchange_strong(seen, kRunning)) {
    *state = kEnded + warpline_occa_run(failure, kernel, block);
  }
  const timespec pause = {0, 50000};
  while ((seen = *state) < kEnded) nanosleep(&pause, nullptr);
  return seen - kEnded;
}

WARPLINE_CALL warpline_occa_free_kernel(Failure* failure, Kernel* kernel) {
  return destroy(failure, kernel);
}

// Tags

WARPLINE_CALL warpline_occa_tag(Failure* failure, occa::device* device, occa::streamTag** made) {
  return guarded(failure, [&] { *made = new occa::streamTag(device->tagStream()); });
}

WARPLINE_CALL warpline_occa_time(Failure* failure, occa::device* device, occa::streamTag* start,
                                 occa::streamTag* end, double* seconds) {
  return guarded(failure, [&] { *seconds = device->timeBetween(*start, *end); });
}

WARPLINE_CALL warpline_occa_free_tag(Failure* failure, occa::streamTag* tag) {
  return destroy(failure, tag);
}

// What a Worker has left, for another thread to free.

WARPLINE_CALL warpline_occa_reclaim_memory(occa::memory* memory) {
  return reclaim(memory->getDevice(), memory);
}

// The device takes its kernels, tags and wrapped memory with it.
WARPLINE_CALL warpline_occa_reclaim_device(occa::device* device) { return reclaim(*device, device); }
