import { compile } from '@warpline/cuda';
import { type Device, type Kernel, type Mode, translate } from '@warpline/occa';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test, vi } from 'vitest';
import { describeModes, kernelFile } from './modes.ts';

const file = kernelFile('longs');

/** A translation is the first thing in `work` to ask for the platform, and the only one deceived. */
function asOnWindows<R>(work: () => R): R {
  const platform = vi.spyOn(process, 'platform', 'get').mockReturnValueOnce('win32');
  try {
    return work();
  } finally {
    platform.mockRestore();
  }
}

function expectWideResults(device: Device, kernel: Kernel): void {
  using y = device.zeros('i64', 10);
  const first = 2n ** 33n;
  kernel.run(first, { tag: 1, value: -(2n ** 50n) }, y);
  expect([...y.readSync()]).toEqual([
    ...[first + 2n ** 40n, 10n ** 10n, 1n - 2n ** 50n, 2n * first + 3_000_000_000n],
    ...[2n ** 63n - 1n, 2n ** 56n - 1n, 24n, 2n ** 31n, 10n ** 10n + 3n, 2n * first + 1n],
  ]);
}

describeModes('`long`', (bench) => {
  test('has 64 bits', async () => {
    using kernel = await bench.device.buildKernel({ file });
    expectWideResults(bench.device, kernel);
  });

  test.runIf(bench.mode === 'CUDA')('has them in the code for Windows too', async () => {
    using usual = await bench.device.buildKernel({ file });
    using kernel = await asOnWindows(() => bench.device.buildKernel({ file }));
    expect(kernel.hash).not.toBe(usual.hash);
    expectWideResults(bench.device, kernel);
  });
});

const forWindows = (statement: string, mode: Mode = 'Serial'): string => {
  const source = `@kernel void k(double *y) {
    for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) { ${statement} }
  }`;
  return asOnWindows(() => translate({ source, mode })).code;
};

test.each([
  ['long const unsigned a = 1lu;', 'long long const unsigned a = 1uLL;'],
  ['long unsigned long a = 0xfL + 1LL;', 'long unsigned long a = 0xfLL + 1LL;'],
  ['long double a = 1.0L + 1e3l;', 'long double a = 1.0L + 1e3l;'],
  [
    '*y = ULONG_MAX + lrintf(1) + __builtin_clzl(1);',
    'ULLONG_MAX + llrintf(1) + __builtin_clzll(1)',
  ],
  ['printf("long %5lu %%ld %lld %lf", 1UL, 2LL, 3.0);', '"long %5llu %%ld %lld %lf"'],
  ['const char *text = "50%low";', '"50%low"'],
])('On Windows, %s keeps its meaning', (statement, expected) => {
  expect(forWindows(statement)).toContain(expected);
});

test("OpenCL's `long` has 64 bits on Windows too", () => {
  expect(forWindows('*y = (long)1L;', 'OpenCL')).not.toContain('long long');
});

describeWith('CUDA for Windows', [needs.nvrtc], () => {
  test('has no plain `long` left, and compiles', async () => {
    const { code } = asOnWindows(() => translate({ file, mode: 'CUDA' }));
    expect(code.replaceAll('long long', '')).not.toMatch(
      /\b(?:make_)?u?long\d?\b(?<!ulong)|\dU?L\b/,
    );
    await compile(code, { arch: 'sm_90' });
  });
});
