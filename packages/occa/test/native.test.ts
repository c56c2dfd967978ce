import type { BuildOptions, Kernel } from '@warpline/occa';
import { expect, test } from 'vitest';
import { randomIntegers } from './integers.ts';
import { type Bench, describeEngines } from './modes.ts';
import { scratch } from './scratch.ts';

/** The same source in each mode's language. Its body runs for every `i` below `n`. */
function sourceFor({ mode }: Bench, parameters: string, body: string): string {
  const list = parameters.replaceAll('GLOBAL', mode === 'OpenCL' ? '__global' : '');
  if (mode === 'OpenCL') {
    return `__kernel void k(const int n, ${list}) {
      const int i = get_global_id(0) + get_global_size(0) * get_global_id(1);
      if (i < n) { ${body} } }`;
  }
  if (mode === 'CUDA') {
    return `extern "C" __global__ void k(const int n, ${list}) {
      const int i = threadIdx.x + blockDim.x * (blockIdx.x + gridDim.x * blockIdx.y);
      if (i < n) { ${body} } }`;
  }
  return `extern "C" void k(const int &n, ${list}) {
    _Pragma("omp parallel for")
    for (int i = 0; i < n; ++i) { ${body} } }`;
}

const build = ({ device }: Bench, options: BuildOptions): Promise<Kernel> =>
  device.buildKernel({ name: 'k', ...options }, '{okl/enabled: false}');

describeEngines("A kernel in the mode's own language", (bench) => {
  const scaling = () =>
    sourceFor(
      bench,
      'const cell by, GLOBAL const cell *x, GLOBAL cell *y',
      'y[i] = by * x[i] + MORE;',
    );
  const scalingOptions = () => ({
    source: `typedef int cell;\n${scaling()}`,
    defines: { MORE: 1 },
  });

  test('runs with its dimensions, and checks every argument', async () => {
    const n = 100_001;
    const input = randomIntegers(n);
    using kernel = await build(bench, scalingOptions());
    using x = bench.device.from(input);
    using y = bench.device.zeros('i32', n);
    using real = bench.device.zeros('f32', n);
    if (bench.onGpu) expect(() => kernel.run(n, 3, x, y)).toThrow(/needs setRunDims/);
    kernel.setRunDims([0, 2], 64);
    kernel.run(n, 3, x, y);
    expect((await y.read()).every((value) => value === 0)).toBe(true);
    kernel.setRunDims([Math.ceil(n / 128), 2], 64);
    kernel.run(n, 3, x, y);
    await kernel.runAsync(n, 2, y, y);
    expect(await y.read()).toEqual(input.map((value) => 6 * value + 3));

    expect(kernel.parameters.map(({ name }) => name)).toEqual(['n', 'by', 'x', 'y']);
    for (const args of [
      [n, 3, x],
      [n, 0.5, x, y],
      [n, 3, real, y],
      [n, 3, 1, y],
      [x, 3, x, y],
    ])
      expect(() => kernel.run(...args)).toThrow(
        expect.objectContaining({ code: 'INVALID_ARGUMENT' }),
      );
    expect(() => kernel.setRunDims(-1, 1)).toThrow(/outer/);
    expect(() => kernel.setRunDims(1, [1, 1, 1, 1] as never)).toThrow(/inner/);
    if (!bench.onGpu) return;
    const [most] = kernel.maxInnerDims;
    expect(() => kernel.setRunDims(1, most + 1)).toThrow(/inner must be at most/);
    expect(() => kernel.setRunDims(1, [most, 2])).toThrow(/threads in all/);
    kernel.setRunDims(1, most);
    y.fill(0);
    kernel.run(n, 0, x, y);
    expect((await y.read()).indexOf(0)).toBe(most);
  });

  test("takes views, and a pool's memory", async () => {
    using kernel = await build(bench, scalingOptions());
    using pool = bench.device.createMemoryPool();
    pool.resize(4096);
    using x = pool.reserve('i32', 3);
    using y = pool.reserve('i32', 3);
    x.writeSync([1, 2, 3]);
    kernel.setRunDims(1, 4);
    kernel.run(3, 10, x, y);
    kernel.run(3, 2, y, y);
    expect([...(await y.read())]).toEqual([23, 43, 63]);
    using tail = x.view(1);
    if (bench.mode === 'OpenCL') expect(() => kernel.run(2, 1, tail, y)).toThrow(/sub-buffers/);
    else {
      kernel.run(2, 1, tail, y);
      expect([...(await y.read())]).toEqual([3, 4, 63]);
    }
  });

  test('takes a struct, from a header beside its file', async () => {
    const kernelText = sourceFor(bench, 'const Line line, GLOBAL double *y', 'y[i] = at(line, i);');
    const qualifier = bench.mode === 'CUDA' ? '__device__' : '';
    const header = (sign: string) => `#pragma once
      typedef struct { char step; double ends[2]; } Line;
      ${qualifier} double at(Line line, int i) { return line.ends[1] ${sign} line.step * i; }`;
    for (const sign of ['+', '-']) {
      const files = { 'k.src': `\uFEFF#include "line.h"\r\n${kernelText}`, 'line.h': header(sign) };
      const path = scratch(files);
      using kernel = await build(bench, { file: path('k.src') });
      using y = bench.device.zeros('f64', 2);
      kernel.setRunDims(2, 1);
      kernel.run(2, { step: 3, ends: [0, 0.5] }, y);
      expect([...(await y.read())]).toEqual([0.5, sign === '+' ? 3.5 : -2.5]);
      expect(() => kernel.run(2, { step: 300, ends: [0, 0] }, y)).toThrow(/step/);
    }
  });

  test('is refused with the line of its mistake', async () => {
    const source = `\n\n${sourceFor(bench, 'GLOBAL int *y', 'y[i] = absent;')}`;
    await expect(build(bench, { source })).rejects.toMatchObject({
      code: 'COMPILE_FAILED',
      line: 5,
      message: expect.stringContaining('absent'),
    });
    await expect(build(bench, { ...scalingOptions(), name: 'other' })).rejects.toThrow(
      /name.*\(k\)/,
    );
    await expect(build(bench, { source, name: undefined })).rejects.toThrow(/name/);
  });

  test('is never called with a type that only its compiler could know', async () => {
    const choice = '#ifdef __VERSION__\ntypedef float cell;\n#else\ntypedef int cell;\n#endif\n';
    const options = { source: choice + scaling(), defines: { MORE: 0 } };
    if (bench.mode === 'CUDA') {
      await expect(build(bench, { ...options, signature: 'int n' })).rejects.toThrow(/NVRTC/);
      return;
    }
    await expect(build(bench, options)).rejects.toThrow(/signature.*parameter 2 of k/);
    const space = bench.mode === 'OpenCL' ? '__global' : '';
    const first = bench.mode === 'OpenCL' ? 'int n' : 'const int &n';
    const signature = `${first}, float by, ${space} const float *x, ${space} float *y`;
    const wrong = signature.replace('float by', 'double by');
    await expect(build(bench, { ...options, signature: wrong })).rejects.toThrow(/signature/);
    using kernel = await build(bench, { ...options, signature });
    using x = bench.device.from(Float32Array.of(3));
    kernel.setRunDims(1, 1);
    kernel.run(1, 0.5, x, x);
    expect(x.readSync()[0]).toBe(1.5);
  });

  test.runIf(bench.onGpu)('shares memory within a group', async () => {
    const [shared, barrier, index] =
      bench.mode === 'CUDA'
        ? ['__shared__', '__syncthreads()', 'threadIdx.x']
        : ['__local', 'barrier(CLK_LOCAL_MEM_FENCE)', 'get_local_id(0)'];
    const head =
      bench.mode === 'CUDA' ? '__global__ void k(float4 by, ' : 'kernel void k(float4 by, global';
    const source = `${head} float *y) {
      ${shared} float s[64];
      s[${index}] = by.w * ${index};
      ${barrier};
      y[${index}] = s[63 - ${index}];
    }`;
    using kernel = await build(bench, { source });
    using y = bench.device.zeros('f32', 64);
    kernel.setRunDims(1, 64);
    kernel.run([0, 0, 0, 2], y);
    expect([...(await y.read())]).toEqual(Array.from({ length: 64 }, (_, i) => 126 - 2 * i));
  });

  test.runIf(bench.mode === 'OpenCL')('cannot take local memory', async () => {
    const source = sourceFor(bench, '__local int *s', 's[i] = 0;');
    await expect(build(bench, { source })).rejects.toThrow(/declare the array in the kernel/);
  });

  test.runIf(bench.mode === 'CUDA')('may be an instance of a template', async () => {
    const source = 'template <class T> __global__ void k(T value, T *y) { *y = value; }';
    using kernel = await build(bench, { source, name: 'k<double>' });
    using y = bench.device.zeros('f64', 1);
    kernel.setRunDims(1, 1);
    kernel.run(0.1, y);
    expect(y.readSync()[0]).toBe(0.1);
  });

  test.runIf(!bench.onGpu)('may use all of C++, and throw', async () => {
    const source = `#include <algorithm>
      #include <stdexcept>
      #ifndef __GNUC__
      #error needs GCC or Clang
      #endif
      namespace my::app { using key = long long; template <class T> struct Less {
        bool operator()(T a, T b) const { return a > b; } }; }
      namespace app = my::app;
      static auto check = [](int n) { if (n < 0) throw std::range_error("n"); };
      extern "C" { void k(int n, my::app::key keys[]) {
        check(n);
        std::sort(keys, keys + n, app::Less<app::key>());
      } }`;
    using kernel = await build(bench, { source });
    using keys = bench.device.from(BigInt64Array.of(2n, 9n, 4n));
    kernel.run(3, keys);
    expect([...keys.readSync()]).toEqual([9n, 4n, 2n]);
    expect(() => kernel.run(-1, keys)).toThrow(expect.objectContaining({ code: 'NATIVE_FAILURE' }));
  });

  test.runIf(!bench.onGpu)('may be C, which takes its scalars by address', async () => {
    const source = `void k(const int *n, const float *new, double by, float *restrict y) {
      for (int i = 0; i < *n; ++i) y[i] = by * new[i];
    }`;
    using kernel = await build(bench, {
      source,
      compiler_language: 'C',
      compiler_flags: '-std=c99',
    });
    using x = bench.device.from(Float32Array.of(1, 2, 3));
    using y = bench.device.zeros('f32', 3);
    kernel.run(3, x, 2, y);
    await kernel.runAsync(2, x, 0.5, y);
    expect([...y.readSync()]).toEqual([0.5, 1, 6]);
    expect(() => kernel.run(0.5, x, 2, y)).toThrow(/\bn\b/);
    expect(() => kernel.run(1, x, 2, 0)).toThrow(/\by\b/);
  });
});
