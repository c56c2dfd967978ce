// Usage: first_result <saxpy.ptx> <x>. Prints 2 * x as the GPU computes it.
// It is the least that any program must do, so its time is the driver's own.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>

#define TRY(call)                                                 \
  if (const CUresult status = (call)) {                           \
    std::fprintf(stderr, "error: %s gave %d\n", #call, status);   \
    return 1;                                                     \
  }

int main(int, char** argv) {
  int n = 1;
  float a = 2, value = std::atof(argv[2]);
  CUdevice device;
  CUcontext context;
  CUmodule module;
  CUfunction saxpy;
  CUdeviceptr x, y;
  void* arguments[] = {&n, &a, &x, &y};
  TRY(cuInit(0));
  TRY(cuDeviceGet(&device, 0));
  TRY(cuDevicePrimaryCtxRetain(&context, device));
  TRY(cuCtxSetCurrent(context));
  TRY(cuModuleLoad(&module, argv[1]));
  TRY(cuModuleGetFunction(&saxpy, module, "saxpy"));
  TRY(cuMemAlloc(&x, sizeof value));
  TRY(cuMemAlloc(&y, sizeof value));
  TRY(cuMemcpyHtoD(x, &value, sizeof value));
  TRY(cuMemsetD32(y, 0, n));
  TRY(cuLaunchKernel(saxpy, 1, 1, 1, n, 1, 1, 0, nullptr, arguments, nullptr));
  TRY(cuMemcpyDtoH(&value, y, sizeof value));
  std::printf("%.0f\n", value);
  return std::fflush(stdout);
}
