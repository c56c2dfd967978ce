// Inputs that fuzzing found a fault with, and their right results.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { compile, ObjectCode } from '@warpline/cuda';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { SAXPY, scratchFolder, textOf } from './support.ts';

const target = { arch: 'sm_90', output: 'ptx' } as const;

test('a library that ends after its first line is truncated', () => {
  expect(() => ObjectCode.from('!<arch>\n')).toThrow('is a truncated library');
});

test('PTX may end its lines with carriage returns', () => {
  expect(textOf(ObjectCode.from('// note\r.version 8.0\r\n'))).toBe('// note\n.version 8.0\n');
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

  test('reads a header whose lines end with carriage returns', async () => {
    const folder = scratchFolder();
    writeFileSync(join(folder, 'old.h'), `// note\n${SAXPY}`.replaceAll('\n', '\r'));
    const { kernels } = await compile('#include "old.h"', { ...target, includePaths: [folder] });
    expect(kernels.map(({ name }) => name)).toEqual(['saxpy']);
  });

  test('places an error at the end of the source on its last line', async () => {
    await expect(compile('__global__ void k() {\n  int a;\n\n', target)).rejects.toMatchObject({
      file: 'kernel.cu',
      line: 2,
      message: expect.stringContaining('expected a "}"'),
    });
  });
});
