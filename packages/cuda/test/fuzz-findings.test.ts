// Inputs that fuzzing found a fault with, and their right results.
import { compile, ObjectCode } from '@warpline/cuda';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';

const target = { arch: 'sm_90', output: 'ptx' } as const;

test('a library that ends after its first line is truncated', () => {
  expect(() => ObjectCode.from('!<arch>\n')).toThrow('is a truncated library');
});

test('a define that has no text is refused', async () => {
  await expect(compile('', { ...target, defines: { N: Object.create(null) } })).rejects.toThrow(
    'defines.N must be',
  );
});

describeWith('compile', [needs.nvrtc], () => {
  test('names the parameters of a kernel amid literals, joined lines and declarators', async () => {
    const { kernels } = await compile(
      `typedef float real; template <int N> struct Sized { char bytes[N]; };
      namespace space { static_assert('}' != 1'000 && sizeof(u8R"(")} ")"), "}");
      extern "C" __global__ void k \\
        (float (*rows)[4], Sized<1 << 2> four, decltype(1 == 1) flag, const real) {} }`,
      target,
    );
    expect(kernels[0].parameters.map(({ name }) => name)).toEqual([
      'rows',
      'four',
      'flag',
      undefined,
    ]);
  });

  test('places an error at the end of the source on its last line', async () => {
    await expect(compile('__global__ void k() {\n  int a;\n\n', target)).rejects.toMatchObject({
      file: 'kernel.cu',
      line: 2,
      message: expect.stringContaining('expected a "}"'),
    });
  });
});
