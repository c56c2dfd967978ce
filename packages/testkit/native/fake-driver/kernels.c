/* Modules and launches. Six kernels are imitated, by name; any other does nothing, and has
   static shared memory if its name starts with "tiled", or a large stack if with "deep". */
#include "fake.h"

typedef struct {
  const char* name;
  int (*run)(task*);
  int sizes[4];
} kernel;

typedef struct {
  int shape[7];
  stream* queue;
  /* A first attribute's id. */
  int* attributes;
  int attribute_count;
} launch_config;
enum { COOPERATIVE = 2 };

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

/* timedDelay(unsigned long long nanoseconds) takes that long. */
static int delay(task* work) {
  if (!work->with[1]) work->with[1] = microseconds();
  return microseconds() - work->with[1] >= work->with[0] / 1000;
}

/* widths(signed char a, double b, short c, double* out) stores the three. */
static int widths(task* work) {
  double* out = (double*)work->with[3];
  out[0] = (int8_t)work->with[0], out[2] = (int16_t)work->with[2];
  return memcpy(&out[1], &work->with[1], sizeof *out), 1;
}

/* Warpline's own setConditional(handle, source, size). A handle is the address of its value. */
static int set_conditional(task* work) {
  *(uint32_t*)work->with[0] = 0;
  return memcpy((void*)work->with[0], (void*)work->with[1], work->with[2]), 1;
}

static int crash(task* work) { return fault = ILLEGAL_ADDRESS; }

static const kernel kernels[] = {
    {"saxpy", saxpy, {4, 4, 8, 8}}, {"hold", hold, {8}}, {"widths", widths, {1, 8, 2, 8}},
    {"crash", crash}, {"setConditional", set_conditional, {8, 8, 8}}, {"timedDelay", delay, {8}}, {NULL}};

/* A function handle encodes its kernel's index, the context that it came from, and these flags. */
enum { HAS_SHARED_MEMORY = 1 << 16, HAS_LARGE_STACK = 1 << 17 };

/* Each context's limit. Raising it waits for the whole device. */
enum { LARGE_STACK = 4096 };
static word stack_limits[256];
IN_CONTEXT(cuCtxGetLimit, (word* out), *out = stack_limits[current] ? stack_limits[current] : 1024)
IN_CONTEXT(cuCtxSetLimit, (int which, word value), finish_all(), stack_limits[current] = value)

static word function_named(const char* name) {
  word index = 0;
  while (kernels[index].name && strcmp(kernels[index].name, name)) index++;
  const word stack = strncmp(name, "deep", 4) ? 0 : HAS_LARGE_STACK;
  return (strncmp(name, "tiled", 5) ? 0 : HAS_SHARED_MEMORY) | stack | index << 8 | current;
}

task launch_task(word function, void** arguments) {
  const kernel* it = &kernels[function >> 8 & 255];
  task work = {it->run};
  for (int at = 0; at < 4 && it->sizes[at]; at++) memcpy(&work.with[at], arguments[at], it->sizes[at]);
  return work;
}

static int launch(word function, stream* queue, void** arguments) {
  if ((function & 255) != current) return INVALID_CONTEXT;
  if (function & HAS_LARGE_STACK && stack_limits[current] < LARGE_STACK) finish_all(), stack_limits[current] = LARGE_STACK;
  task work = launch_task(function, arguments);
  if (work.run) enqueue(queue, work);
  return 0;
}

/* Each parameter is aligned to its size. Gives the end of the last one. */
static word lay_out(word function, word offsets[4]) {
  const int* sizes = kernels[function >> 8 & 255].sizes;
  word end = 0;
  for (int at = 0; at < 4 && sizes[at]; at++) {
    offsets[at] = (end + sizes[at] - 1) / sizes[at] * sizes[at];
    end = offsets[at] + sizes[at];
  }
  return end;
}

#ifndef OLD_DRIVER
IN_CONTEXT(cuFuncGetParamInfo, (word function, word index, word* offset, word* size),
           word offsets[4];
           const int* sizes = kernels[function >> 8 & 255].sizes;
           if (index >= 4 || !sizes[index]) return INVALID_VALUE;
           lay_out(function, offsets), *offset = offsets[index], *size = sizes[index])
#endif

/* A launch whose arguments are in one buffer. `extra` has the key 1, that buffer, the key 2 and its size. */
static int launch_packed(word function, launch_config* config, word* extra) {
  word offsets[4] = {0};
  const int is_cooperative = config->attribute_count && *config->attributes == COOPERATIVE;
  if (is_cooperative || extra[0] != 1 || extra[2] != 2 || extra[4]) return INVALID_VALUE;
  if (*(word*)extra[3] != lay_out(function, offsets)) return INVALID_VALUE;
  void* arguments[4];
  for (int at = 0; at < 4; at++) arguments[at] = (char*)extra[1] + offsets[at];
  return launch(function, config->queue, arguments);
}

/* The grid and the block of the last cuLaunchKernelEx. */
static int last_shape[6];
void fakeLastShape(int* out) { memcpy(out, last_shape, sizeof last_shape); }

IN_CONTEXT(cuModuleLoadDataEx, (void** out), finish_all(), *out = CREATED(1))
RELEASES(cuModuleUnload, (void* module), finish_all(), free(module))
IN_CONTEXT(cuModuleGetFunction, (word* out, void* module, const char* name), *out = function_named(name))
/* Every variable is the same word. */
static word variable;
IN_CONTEXT(cuModuleGetGlobal_v2, (word** out, word* size), *out = &variable, *size = sizeof variable)
IN_CONTEXT(cuFuncGetAttribute, (int* out, int which, word function),
           *out = which == 0 ? 1024 : which == 1 && function & HAS_SHARED_MEMORY ? 512
                  : which == 3 && function & HAS_LARGE_STACK ? LARGE_STACK : 0)
IN_CONTEXT(cuFuncSetAttribute, (void))
IN_CONTEXT(cuOccupancyMaxPotentialBlockSize, (int* grid, int* block), *grid = 1, *block = 1024)
IN_CONTEXT(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int* out), *out = 1)
IN_CONTEXT(cuLaunchKernelEx, (launch_config* config, word function, void** arguments, word* extra),
           memcpy(last_shape, config->shape, sizeof last_shape);
           if (extra) return arguments ? INVALID_VALUE : launch_packed(function, config, extra);
           return launch(function, config->queue, arguments))
IN_CONTEXT(cuLaunchKernel, (word function, int gx, int gy, int gz, int bx, int by, int bz, int shared, stream* queue, void** arguments),
           return launch(function, queue, arguments))

IN_CONTEXT(cuLinkCreate_v2, (int count, void* options, void* values, void** out), *out = CREATED(1))
RELEASES(cuLinkDestroy, (void* link), free(link))
IN_CONTEXT(cuLinkAddData_v2, (void))
IN_CONTEXT(cuLinkComplete, (void* link, void** image, word* size), *image = link, *size = 1)
