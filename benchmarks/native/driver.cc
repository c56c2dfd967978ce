// C++ on the driver. It is a library, so that it is measured in the same process as Warpline, on the
// same stream, kernel and memory. Each function returns a driver status, once its work has ended.
#include <cuda.h>

#define TRY(call) \
  if (const CUresult status = (call)) return status

namespace {

CUstream stream;
CUmemoryPool pool;
CUgraphExec graph;

CUfunction saxpy;
int n;
float a;
CUdeviceptr x, y;

CUresult launch() {
  void* arguments[] = {&n, &a, &x, &y};
  return cuLaunchKernel(saxpy, 1, 1, 1, n, 1, 1, 0, stream, arguments, nullptr);
}

}  // namespace

extern "C" {

CUresult useStream(CUcontext context, CUstream given) {
  stream = given;
  return cuCtxSetCurrent(context);
}

CUresult useSaxpy(CUfunction function, int length, float factor, CUdeviceptr from, CUdeviceptr to) {
  saxpy = function, n = length, a = factor, x = from, y = to;
  return CUDA_SUCCESS;
}

CUresult launchBackToBack(int count) {
  for (int i = 0; i < count; ++i) TRY(launch());
  return cuStreamSynchronize(stream);
}

CUresult launchAndWait(int count) {
  for (int i = 0; i < count; ++i) {
    TRY(launch());
    TRY(cuStreamSynchronize(stream));
  }
  return CUDA_SUCCESS;
}

CUresult captureGraph(int kernels) {
  CUgraph recorded;
  TRY(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  for (int i = 0; i < kernels; ++i) TRY(launch());
  TRY(cuStreamEndCapture(stream, &recorded));
  TRY(cuGraphInstantiate(&graph, recorded, 0));
  return cuGraphDestroy(recorded);
}

CUresult replayGraph(int count) {
  for (int i = 0; i < count; ++i) TRY(cuGraphLaunch(graph, stream));
  return cuStreamSynchronize(stream);
}

// A pool that never hands memory back, which is its fastest setting.
CUresult createPool() {
  CUmemPoolProps properties = {};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  TRY(cuCtxGetDevice(&properties.location.id));
  TRY(cuMemPoolCreate(&pool, &properties));
  cuuint64_t everything = ~cuuint64_t{0};
  return cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &everything);
}

CUresult allocateAndFree(int count, size_t bytes) {
  for (int i = 0; i < count; ++i) {
    CUdeviceptr memory;
    TRY(cuMemAllocFromPoolAsync(&memory, bytes, pool, stream));
    TRY(cuMemFreeAsync(memory, stream));
  }
  return cuStreamSynchronize(stream);
}

CUresult upload(CUdeviceptr device, const void* host, size_t bytes) {
  TRY(cuMemcpyHtoDAsync(device, host, bytes, stream));
  return cuStreamSynchronize(stream);
}

CUresult download(CUdeviceptr device, void* host, size_t bytes) {
  TRY(cuMemcpyDtoHAsync(host, device, bytes, stream));
  return cuStreamSynchronize(stream);
}
}
