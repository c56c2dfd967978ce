const cudnn = await createCudnn(gpu);
const half = (...shape: number[]) => describeTensor('f16', shape, { layout: 'NHWC' });
const layer = defineGraph(
  { x: half(8, 64, 56, 56), w: half(128, 64, 3, 3), bias: half(1, 128, 1, 1) },
  ({ x, w, bias }) => ({ y: ops.relu(ops.add(ops.convolution(x, w, { padding: 1 }), bias)) }),
);
const plan = await cudnn.plan(layer);
const x = gpu.zeros('f16', layer.tensors.x.length);
const w = gpu.zeros('f16', layer.tensors.w.length);
const bias = gpu.zeros('f16', layer.tensors.bias.length);
const y = gpu.zeros('f16', layer.tensors.y.length);
const arrays = { x, w, bias, y };
const fastest = plan;
const normalize = (await gpu.compile('__global__ void normalize(int n, void* x) {}')).kernel(
  'normalize',
);
