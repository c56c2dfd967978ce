import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { CompileError, compile, ObjectCode } from '@warpline/cuda';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { CALLER, rejection, SAXPY, scratchFolder, textOf } from './support.ts';

describeBackends('compile', [needs.nvrtc], (backend) => {
  const build = (source, options = {}) =>
    compile(source, { arch: 'sm_90', backend, cache: false, ...options });
  const ptx = async (source, options = {}) =>
    textOf(await build(source, { output: 'ptx', ...options }));

  test.each([undefined, 'cubin', 'ptx', 'ltoir'])(
    'output %s is that kind of image',
    async (output) => {
      const code = await build(SAXPY, { output });
      expect(code.kind).toBe(output ?? 'cubin');
      expect(ObjectCode.from(code.bytes).kind).toBe(code.kind);
    },
  );

  test('a bigint defines 64 bits, and a number past the safe integers a double', async () => {
    const checks =
      'static_assert(sizeof(SMALL) == 8 && SMALL << 40 == 5LL << 40 && TOP > 0 && HUGE / 2 == 0x1p59 && HUGE + 1 == HUGE && LEAST < 0 && LEAST / 2 == -(1LL << 62));';
    const defines = { SMALL: 5n, TOP: 2n ** 64n - 1n, HUGE: 2 ** 60, LEAST: -(2n ** 63n) };
    expect((await build(`${checks}${SAXPY}`, { defines })).kernels).toHaveLength(1);
  });

  test('defines, include paths and headers reach the code', async () => {
    const folder = scratchFolder();
    writeFileSync(join(folder, 'disk.h'), '#define FROM_DISK 20000');
    const source = `#include <disk.h>\n#include "sub/memory.h"
      __global__ void k(int* x) { *x = FROM_DISK + FROM_MEMORY + SUM + TWICE(30) + ON + OFF; }`;
    const options = {
      includePaths: [pathToFileURL(folder)],
      headers: { 'sub/memory.h': '#define FROM_MEMORY 3000' },
      defines: { SUM: '(100 + 300)', 'TWICE(x)': '(2 * x)', ON: true, OFF: false },
    };
    expect(await ptx(source, options)).toContain('23461');
  });

  test('each option changes the code', async () => {
    const source = '__global__ void k(float* x) { *x = sinf(*x) + __cplusplus; }';
    expect(await ptx(source)).not.toMatch(/sin\.approx|\.loc\s|debug/);
    expect(await ptx(source, { fastMath: true })).toContain('sin.approx');
    expect(await ptx(source, { flags: ['--use_fast_math'] })).toContain('sin.approx');
    expect(await ptx(source, { lineInfo: true })).toMatch(/\.loc\s/);
    expect(await ptx(source, { debugInfo: true })).toContain('.target sm_90, debug');
    expect(await ptx(source, { arch: 'compute_80' })).toContain('.target sm_80');
    expect(
      await ptx('__global__ void k(int* x) { *x = __cplusplus; }', { standard: 'c++20' }),
    ).toContain('202002');
    const registers = async (maxRegisters) =>
      Number(
        /Used (\d+) registers/.exec(
          (
            await build('__global__ void k(double* x) { *x = pow(x[0], x[1]) * tgamma(x[2]); }', {
              maxRegisters,
              flags: ['-Xptxas=-v'],
            })
          ).log,
        )[1],
      );
    expect(await registers(24)).toBeLessThan(await registers(255));
  });

  test('a file compiles alike however it was saved, and finds headers beside it', async () => {
    const folder = scratchFolder();
    writeFileSync(join(folder, 'near by.h'), '\uFEFF#define ADD(x) \\\r\n  (x + 7)\r\n');
    const text =
      '#include "near by.h"\n// größe\n#define TWO \\\n 2\n__global__ void k(int* x) {\n\t*x = ADD(TWO);\n}\n';
    const file = join(folder, 'my kernel.cu');
    const spellings = [
      text,
      `\uFEFF${text.replaceAll('\n', '\r\n')}`,
      Buffer.from(`\uFEFF${text}`, 'utf16le'),
      Buffer.from(text, 'latin1'),
    ];
    const results = new Set();
    for (const spelling of spellings) {
      writeFileSync(file, spelling);
      results.add(await ptx({ file }));
    }
    results.add(await ptx({ file }, { name: 'renamed.cu' }));
    expect([...results]).toEqual([expect.stringMatching(/mov\.[bu]32\s+%r\d+, 9;/)]);
  });

  test('headers with byte order marks find the headers beside them, and each is read once', async () => {
    const folder = scratchFolder();
    const files = {
      'v.h': '#define TOP 10000',
      'a/v.h': '\uFEFF#define A 2000',
      'b/v.h': '\uFEFF#define B 300',
      'a/outer.h': '\uFEFF#pragma once\n#include "v.h"\nstruct Once {};',
      'b/outer.h': '#include "v.h"\n#include "../a/outer.h"',
    };
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(join(folder, name, '..'), { recursive: true });
      writeFileSync(join(folder, name), text);
    }
    const source = `#include "a/outer.h"\n#include <b/outer.h>\n#include "v.h"
      __global__ void k(int* x) { *x = TOP + A + B; }`;
    expect(await ptx(source, { includePaths: [folder] })).toContain('12300');
  });

  test("CUDA's own headers are found", { tags: 'long' }, async () => {
    const code = await build(`
      #include <cuda_fp16.h>
      #include <cuda_bf16.h>
      #include <cooperative_groups.h>
      #include <cub/cub.cuh>
      __global__ void total(const __half* x, __nv_bfloat16* out) {
        *out = cub::BlockReduce<float, 64>().Sum(float(x[cooperative_groups::this_thread_block().thread_rank()]));
      }`);
    expect(code.kernels.find(({ name }) => name === 'total').parameters).toHaveLength(2);
  });

  test('an error gives file, line, column and the source line', async () => {
    const error = await rejection(
      build('__global__ void k(int* x) {\n  int unused;\n  *x = 1 + oops;\n}', {
        name: 'bad (1).cu',
      }),
    );
    expect(error).toBeInstanceOf(CompileError);
    expect(error).toMatchObject({
      code: 'COMPILE_FAILED',
      file: 'bad (1).cu',
      line: 3,
      column: 12,
      sourceLine: '  *x = 1 + oops;',
    });
    expect(error.message).toBe(
      'bad (1).cu:3:12: error: identifier "oops" is undefined\n    *x = 1 + oops;\n             ^',
    );
    expect(error.diagnostics.map(({ severity }) => severity)).toEqual(['error', 'warning']);
  });

  test.each([
    ['tabs', '\t\t*x = oops;'],
    ['wide characters', '/* größe → */ *x = oops;'],
    ['a long line', `*x = ${'1 + '.repeat(200)}oops;`],
  ])('the column is right after %s', async (_, line) => {
    const error = await rejection(build(`__global__ void k(int* x) {\n${line}\n}`));
    expect([error.line, error.column, error.sourceLine]).toEqual([
      2,
      line.indexOf('oops') + 1,
      line,
    ]);
  });

  test('an error in a header points into the header', async () => {
    const folder = join(scratchFolder(), 'include');
    mkdirSync(folder);
    writeFileSync(join(folder, 'broken.h'), '\nnonsense x;');
    const error = await rejection(build('#include "broken.h"', { includePaths: [folder] }));
    expect(error).toMatchObject({
      file: join(folder, 'broken.h'),
      line: 2,
      column: 1,
      sourceLine: 'nonsense x;',
    });
  });

  test.each([
    ['#include "mine.h"', {}, /mine\.h.*includePaths/s],
    ['#include <cub/not_installed.cuh>', {}, /conda install.*pip install/s],
    ['#include <iostream>', {}, /iostream.*compiler: 'nvcc'/s],
    ['#include <thrust/device_vector.h>', {}, /compiler: 'nvcc'/],
    [`${SAXPY} int main() {}`, {}, /compiler: 'nvcc'/],
    ['#include "mine.h"\nint main() {}', {}, /includePaths.*compiler: 'nvcc'/s],
    [SAXPY, { compiler: 'gcc' }, /compiler must be one of/],
    [SAXPY, { defines: { A: 2n ** 64n } }, /defines\.A must be a bigint of at most 64 bits/],
    [CALLER, {}, /Unresolved extern.*relocatable: true/s],
    [SAXPY, { kernels: ['scale<float>'] }, /Each name in `kernels`/],
    [SAXPY, { arch: 'sm_11' }, /has no sm_11.*sm_90/s],
    [SAXPY, { flags: ['--no-such-flag'] }, /no-such-flag/],
    [SAXPY, { arch: undefined }, /arch must be an architecture/],
    [SAXPY, { arch: 'compute_90' }, /arch must be an architecture/],
    [SAXPY, { fastmath: true }, /but got 'fastmath'/],
    [SAXPY, { defines: { 'A B': 1 } }, /name of a macro/],
    [SAXPY, { defines: { A: NaN } }, /defines\.A must be/],
    [SAXPY, { flags: ['-arch=sm_80'] }, /`arch` and `output`/],
    [`${SAXPY}\0 lost`, {}, /no NUL/],
    [`${SAXPY} /* never closed`, {}, /comment/],
    ['kernels/saxpy.cu', {}, /\{ file \}/],
    [{ file: 'a.cu', defines: {} }, {}, /but got 'defines'/],
    [{ file: 'no/such.cu' }, {}, /Cannot read .*such\.cu/],
  ])('bad input %# is refused with the cure', async (source, options, message) => {
    await expect(build(source, options)).rejects.toThrow(message);
  });

  test('deep recursion compiles, while the event loop runs', async () => {
    let turns = 0;
    const timer = setInterval(() => turns++, 1);
    const source = `template <int N> struct Sum { static const int v = N + Sum<N - 1>::v; };
      template <> struct Sum<0> { static const int v = 0; };
      __global__ void k(int* x) { x[0] = Sum<190>::v; x[1] = ${Array(2000).fill('x[2]').join(' + ')}; }`;
    const pending = ptx(source);
    await new Promise((resolve) => setTimeout(resolve, 30));
    turns = 0;
    expect(await pending).toContain('18145');
    clearInterval(timer);
    expect(turns).toBeGreaterThan(0);
  });

  test('concurrent compiles each get their own result', async () => {
    const values = Array.from({ length: 16 }, (_, index) => 70_000 + index);
    const results = await Promise.all(
      values.map((V) => ptx('__global__ void k(int* x) { *x = V; }', { defines: { V } })),
    );
    expect(results.map((text) => Number(/\b700\d\d\b/.exec(text)))).toEqual(values);
  });
});
