const device = await createDevice();
const add = await device.buildKernel({
  source: `@kernel void add(const int n, const float *a, const float *b, float *sum) {
    for (int i = 0; i < n; ++i; @tile(256, @outer, @inner)) sum[i] = a[i] + b[i];
  }`,
});
const a = device.from(Float32Array.of(1, 2, 3));
const sum = device.zeros('f32', 3);
