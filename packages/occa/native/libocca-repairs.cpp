// Lets libocca's objects be freed whole, whatever has failed. It is compiled in front of libocca-shim.cpp.
//
// libocca is loaded as a dependency of that library, so the loader binds its calls to the two functions
// exported here. They change nothing outside Warpline's own calls.
#include <dlfcn.h>

#include <cstdint>
#include <occa.hpp>
#include <set>
#include <string>

namespace {

thread_local bool isFreeing = false;
thread_local bool hasSeenError = false;
thread_local std::set<void*>* programsOfBuild = nullptr;

// While it lives, libocca goes on after a driver's error. Its destructors would throw, and so abort.
struct Freeing {
  Freeing() { isFreeing = true; }
  ~Freeing() { isFreeing = false; }
};

// Whether `Freeing` has that effect. It has none where libocca's calls were bound when it was linked.
bool canFreeAfterFailure() {
  try {
    occa::device().createStream();
  } catch (const occa::exception&) {
  }
  return hasSeenError;
}

template <class Function>
Function* openClFunction(void* scope, const char* name) {
  return reinterpret_cast<Function*>(dlsym(scope, name));
}

// libocca never releases an OpenCL program, which would keep its context alive. Kernels hold their own.
class ProgramsOfBuild {
 public:
  ProgramsOfBuild() { programsOfBuild = &programs_; }
  ~ProgramsOfBuild() {
    programsOfBuild = nullptr;
    for (void* program : programs_)
      openClFunction<int32_t(void*)>(RTLD_DEFAULT, "clReleaseProgram")(program);
  }

 private:
  std::set<void*> programs_;
};

// A slice for one launch. libocca never releases OpenCL's sub-buffer, which would keep the whole alive.
class Slice {
 public:
  Slice(const occa::memory& whole, uint64_t offset) : memory(whole.slice(offset)) {}
  Slice(const Slice&) = delete;
  ~Slice() {
    if (memory.mode() != "OpenCL") return;
    static const auto release = openClFunction<int32_t(void*)>(RTLD_DEFAULT, "clReleaseMemObject");
    release(*static_cast<void**>(memory.unwrap()));
  }

  occa::memory memory;
};

}  // namespace

namespace occa {
__attribute__((visibility("default"))) void error(const std::string& file,
                                                  const std::string& function, const int line,
                                                  const std::string& message) {
  hasSeenError = true;
  if (!isFreeing) throw exception("Error", file, function, line, message);
}
}  // namespace occa

extern "C" __attribute__((visibility("default"))) void* clCreateKernel(void* program,
                                                                       const char* name,
                                                                       int32_t* status) {
  if (programsOfBuild) programsOfBuild->insert(program);
  return openClFunction<decltype(clCreateKernel)>(RTLD_NEXT, "clCreateKernel")(program, name, status);
}
