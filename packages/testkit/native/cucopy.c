/* The library of the example in docs/libraries.md. DRIVER is the path of the driver that it calls. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

enum { SUCCESS, EMPTY, DRIVER_FAILED };

static int live_handles;

int cucopyCreate(void** handle) { return *handle = malloc(1), live_handles++, SUCCESS; }
int cucopyDestroy(void* handle) { return free(handle), live_handles--, SUCCESS; }
int cucopyLiveHandles(void) { return live_handles; }

int cucopyRun(void* handle, uint64_t from, uint64_t to, uint64_t bytes, void* stream) {
  int (*copy)(uint64_t, uint64_t, uint64_t, void*) =
      dlsym(dlopen(DRIVER, RTLD_NOW), "cuMemcpyDtoDAsync_v2");
  if (!bytes) return EMPTY;
  return copy(to, from, bytes, stream) ? DRIVER_FAILED : SUCCESS;
}
