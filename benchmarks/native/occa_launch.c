/* Launches a kernel in Serial mode through the C API of an installed libocca. */
#include <occa.h>

static occaKernel saxpy;
static occaMemory x, y;

void buildSaxpy(const char* file, int n, const float* from, float* to) {
  const occaDevice device = occaCreateDeviceFromString("{mode: 'Serial'}");
  saxpy = occaDeviceBuildKernel(device, file, "saxpy", occaDefault);
  x = occaDeviceTypedWrapMemory(device, from, n, occaDtypeFloat, occaDefault);
  y = occaDeviceTypedWrapMemory(device, to, n, occaDtypeFloat, occaDefault);
}

void launchSaxpy(int count, int n, float a) {
  for (int i = 0; i < count; ++i) occaKernelRun(saxpy, occaInt(n), occaFloat(a), x, y);
}
