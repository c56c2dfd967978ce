/* Modules and launches. Three kernels are imitated, by name; any other does nothing, and has
   static shared memory if its name starts with "tiled". */
#include "fake.h"

typedef struct {
  const char* name;
  int (*run)(task*);
  int sizes[4];
} kernel;

typedef struct {
  int shape[7];
  stream* queue;
} launch_config;

/* saxpy(int n, float a, const float* x, float* y), rounded once. */
static int saxpy(task* work) {
  float a, *x = (float*)work->with[2], *y = (float*)work->with[3];
  memcpy(&a, &work->with[1], sizeof a);
  for (int i = 0; x && y && i < (int)work->with[0]; i++) y[i] = y[i] + (double)a * x[i];
  return 1;
}

/* hold(int* flags) runs until flags[0] is set, or gives up after 4 s and sets flags[1]. */
static int hold(task* work) {
  volatile int* flags = (int*)work->with[0];
  if (!work->with[1]) work->with[1] = microseconds();
  if (!flags[0] && microseconds() - work->with[1] < 4000000) return 0;
  return flags[1] = !flags[0], 1;
}

static int crash(task* work) { return fault = ILLEGAL_ADDRESS; }
static int nothing(task* work) { return 1; }

static const kernel kernels[] = {
    {"saxpy", saxpy, {4, 4, 8, 8}}, {"hold", hold, {8}}, {"crash", crash}, {NULL, nothing}};

/* A function handle encodes its kernel's index, the context that it came from, and this flag. */
enum { HAS_SHARED_MEMORY = 1 << 16 };

static word function_named(const char* name) {
  word index = 0;
  while (kernels[index].name && strcmp(kernels[index].name, name)) index++;
  return (strncmp(name, "tiled", 5) ? 0 : HAS_SHARED_MEMORY) | index << 8 | current;
}

static int launch(word function, stream* queue, void** arguments) {
  if ((function & 255) != current) return INVALID_CONTEXT;
  const kernel* it = &kernels[function >> 8 & 255];
  task work = {it->run};
  for (int at = 0; at < 4 && it->sizes[at]; at++) memcpy(&work.with[at], arguments[at], it->sizes[at]);
  if (it->name) enqueue(queue, work);
  return 0;
}

/* The grid and the block of the last cuLaunchKernelEx. */
static int last_shape[6];
void fakeLastShape(int* out) { memcpy(out, last_shape, sizeof last_shape); }

IN_CONTEXT(cuModuleLoadDataEx, (void** out), *out = CREATED(1))
RELEASES(cuModuleUnload, (void* module), finish_all(), free(module))
IN_CONTEXT(cuModuleGetFunction, (word* out, void* module, const char* name), *out = function_named(name))
IN_CONTEXT(cuFuncGetAttribute, (int* out, int which, word function),
           *out = which == 0 ? 1024 : which == 1 && function & HAS_SHARED_MEMORY ? 512 : 0)
IN_CONTEXT(cuFuncSetAttribute, (void))
IN_CONTEXT(cuOccupancyMaxPotentialBlockSize, (int* grid, int* block), *grid = 1, *block = 1024)
IN_CONTEXT(cuLaunchKernelEx, (launch_config* config, word function, void** arguments),
           memcpy(last_shape, config->shape, sizeof last_shape);
           return launch(function, config->queue, arguments))
IN_CONTEXT(cuLaunchKernel, (word function, int gx, int gy, int gz, int bx, int by, int bz, int shared, stream* queue, void** arguments),
           return launch(function, queue, arguments))

IN_CONTEXT(cuLinkCreate_v2, (int count, void* options, void* values, void** out), *out = CREATED(1))
RELEASES(cuLinkDestroy, (void* link), free(link))
IN_CONTEXT(cuLinkAddData_v2, (void))
IN_CONTEXT(cuLinkComplete, (void* link, void** image, word* size), *image = link, *size = 1)
