// Preloaded in front of OpenCL: counts the objects that are left, and fails calls while FAIL is set to
// a part of their names. A release that fails still releases, as on a device that has been lost.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PARAMETERS void *a, void *b, void *c, void *d, void *e, void *f, void *g
#define FORWARD(name) \
  ((void *(*)())dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))(a, b, c, d, e, f, g)

enum { OUT_OF_RESOURCES = -5 };
static _Atomic int made, released;

static int fails(const char *name) {
  const char *part = getenv("FAIL");
  return part && strstr(name, part);
}

#define CREATES(name, status)              \
  void *name(PARAMETERS) {                 \
    if (fails(#name)) {                    \
      *(int *)status = OUT_OF_RESOURCES;   \
      return NULL;                         \
    }                                      \
    made++;                                \
    return FORWARD(name);                  \
  }
#define RETURNS_STATUS(name, releases)                 \
  int name(PARAMETERS) {                               \
    const int status = (int)(long)FORWARD(name);       \
    if (releases && status == 0) released++;           \
    return fails(#name) ? OUT_OF_RESOURCES : status;   \
  }

CREATES(clCreateContext, f)
CREATES(clCreateCommandQueue, d)
CREATES(clCreateCommandQueueWithProperties, d)
CREATES(clCreateBuffer, e)
CREATES(clCreateSubBuffer, e)
CREATES(clCreateProgramWithBinary, g)
RETURNS_STATUS(clReleaseContext, 1)
RETURNS_STATUS(clReleaseCommandQueue, 1)
RETURNS_STATUS(clReleaseMemObject, 1)
RETURNS_STATUS(clReleaseProgram, 1)
RETURNS_STATUS(clReleaseKernel, 0)
RETURNS_STATUS(clReleaseEvent, 0)
RETURNS_STATUS(clFinish, 0)

__attribute__((destructor)) static void report(void) {
  if (getenv("REPORT")) printf("%s, %d left\n", made >= 5 ? "counted" : "not counted", made - released);
}
