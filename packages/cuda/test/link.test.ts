import { compile, link, ObjectCode } from '@warpline/cuda';
import { runScript } from '@warpline/testkit';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { CALLEE, CALLER, SAXPY, textOf } from './support.ts';

describeBackends('link', [needs.nvrtc, needs.nvJitLink], (backend) => {
  const target = { arch: 'sm_90', backend } as const;
  const part = (source, output) => compile(source, { ...target, output, relocatable: true });

  test.each([
    ['cubin', 'cubin'],
    ['ptx', 'cubin'],
    ['ltoir', 'ltoir'],
    ['ltoir', 'ptx'],
  ])('%s with %s gives a cubin that keeps its signatures', async (first, second) => {
    const caller = await part(CALLER, first);
    const linked = await link(
      [caller, await part(CALLEE, second), await part(SAXPY, second)],
      target,
    );
    expect(ObjectCode.from(linked.bytes).kind).toBe('cubin');
    expect(linked.kernels.map(({ name, parameters }) => [name, parameters.length])).toEqual([
      ['apply', 2],
      ['saxpy', 4],
    ]);
  });

  test('link-time optimization inlines across files', async () => {
    expect(textOf(await part(CALLER, 'ptx'))).toMatch(/\bcall\b/);
    const linked = await link([await part(CALLER, 'ltoir'), await part(CALLEE, 'ltoir')], {
      ...target,
      output: 'ptx',
    });
    expect(textOf(linked)).toContain('.entry apply');
    expect(textOf(linked)).not.toMatch(/\bcall\b/);
  });

  test('concurrent links each get their own result', async () => {
    const caller = await part(CALLER, 'ltoir');
    const values = Array.from({ length: 12 }, (_, index) => index + 2);
    const linked = await Promise.all(
      values.map(async (value) => {
        const callee = await part(
          `__device__ float polynomial(float) { return ${value}; }`,
          'ltoir',
        );
        await link([caller, callee, await part(SAXPY, 'ptx')], target);
        return textOf(await link([caller, callee], { ...target, output: 'ptx' }));
      }),
    );
    for (const [index, bits] of new Uint32Array(Float32Array.from(values).buffer).entries()) {
      expect(linked[index]).toContain(`${bits}`);
    }
  });

  test("the program's NODE_OPTIONS do not reach the linker's process", async () => {
    const outcome = await runScript(
      `import { compile, link } from '@warpline/cuda';
      process.env.NODE_OPTIONS = '--require ./no-such-preload.cjs';
      const target = ${JSON.stringify(target)};
      const part = await compile(${JSON.stringify(SAXPY)}, { ...target, relocatable: true });
      console.log((await link([part], target)).kind);`,
      { cwd: import.meta.dirname },
    );
    expect(outcome).toEqual({ status: 0, stdout: 'cubin\n', stderr: '' });
  });

  test('static kernels may share a name', async () => {
    const own = await part('static __global__ void init(int* x) { *x = 1; }', 'cubin');
    expect((await link([own, own], target)).kind).toBe('cubin');
  });

  test('options reach the linker', async () => {
    const inputs = [await part(CALLER, 'ptx'), await part(CALLEE, 'ptx')];
    const plain = await link(inputs, target);
    expect(plain.log).toBe('');
    expect((await link(inputs, { ...target, verbose: true })).log).toMatch(/registers/);
    expect((await link(inputs, { ...target, optimizationLevel: 0 })).bytes).not.toEqual(
      plain.bytes,
    );
  });

  test('failures say what is wrong', async () => {
    const [caller, callee] = [await part(CALLER, 'cubin'), await part(CALLEE, 'cubin')];
    await expect(link([caller], target)).rejects.toMatchObject({
      code: 'LINK_FAILED',
      log: expect.stringMatching(/Undefined reference.*polynomial/),
    });
    await expect(link([caller, callee], { ...target, arch: 'sm_80' })).rejects.toThrow(
      /The input is kernel\.cu.*a cubin for sm_90\. Compile it for sm_80/s,
    );
    await expect(link([caller, callee, caller], target)).rejects.toThrow(
      /apply is defined in both/,
    );
    await expect(link([], target)).rejects.toThrow(/at least one image/);
    await expect(link([caller, callee], { ...target, flags: ['-nonsense'] })).rejects.toThrow(
      /UNRECOGNIZED_OPTION/,
    );
    await expect(link([await part(SAXPY, 'ltoir')], { ...target, lto: false })).rejects.toThrow(
      /lto must be on/,
    );
  });

  test.each(['cubin', 'ptx', 'ltoir'])(
    'a function defined twice in %s is an error',
    async (kind) => {
      const callee = await part(CALLEE, kind);
      await expect(link([await part(CALLER, kind), callee, callee], target)).rejects.toMatchObject({
        code: 'LINK_FAILED',
        message: expect.stringMatching(
          /^error +: Multiple definition.*polynomial|multiply defined/,
        ),
      });
    },
  );

  test('a finished cubin, which nvJitLink would leave out, is refused', async () => {
    await expect(link([await compile(SAXPY, target)], target)).rejects.toThrow(
      /kernel\.cu is a finished cubin.*relocatable: true/,
    );
  });

  test('every optimization level links', async () => {
    const input = await part(SAXPY, 'ltoir');
    const { bytes } = await link([input], { ...target, optimizationLevel: 3 });
    for (const optimizationLevel of [1, 2] as const) {
      expect((await link([input], { ...target, optimizationLevel })).bytes).toEqual(bytes);
    }
  });

  test('no truncated image reaches the linker', async () => {
    const { bytes } = await part(SAXPY, 'cubin');
    for (let length = 0; length < bytes.length; length += 7) {
      await expect(link([bytes.subarray(0, length)], target)).rejects.toMatchObject({
        code: 'INVALID_IMAGE',
      });
    }
    const ltoir = (await part(SAXPY, 'ltoir')).bytes;
    for (const length of [8, 40, ltoir.length >> 1, ltoir.length - 16]) {
      await expect(link([ltoir.subarray(0, length)], target)).rejects.toMatchObject({
        code: expect.stringMatching(/LINK_FAILED|INVALID_IMAGE/),
        message: expect.stringMatching(/build or copy it again/i),
      });
    }
  });
});
