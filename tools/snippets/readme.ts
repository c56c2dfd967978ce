const saxpy = defineKernel({ a: 'f32', x: 'f32*', y: 'f32*' }, ({ a, x, y }, thread) => {
  const i = thread.index.x;
  if (i < y.length) y[i] += a * x[i];
});
