// The stencil of kernels/grids.okl, as a C++ programmer would write it.
extern "C" __attribute__((visibility("default"))) void stencil(int width, int height,
                                                               const float* __restrict__ u,
                                                               float* __restrict__ v) {
#pragma omp parallel for
  for (int y = 1; y < height - 1; ++y) {
    for (int x = 1; x < width - 1; ++x) {
      const int at = y * width + x;
      v[at] = 0.2f * (u[at] + u[at - 1] + u[at + 1] + u[at - width] + u[at + width]);
    }
  }
}
