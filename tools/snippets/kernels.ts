const module = await gpu.compile({ file: 'scale.cu' }, { kernels: ['scale<float>'] });
const kernel = (
  await gpu.compile(`struct Params { float scale; int shape[3]; float* data; };
    __global__ void run(Params params) { params.data[0] = params.scale; }`)
).kernel('run');
